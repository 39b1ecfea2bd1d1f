/* The resource usages of each kind of call. */
#ifndef CLBUF_MODEL_USAGES_H
#define CLBUF_MODEL_USAGES_H

#include "base/vector.h"
#include "model/call.h"

typedef VECTOR(ResourceUsage) ResourceUsageList;

/* `bytes` is relative to the start of `memory`. */
ResourceUsage make_usage(const Memory *memory, Extent bytes, UsageKind usage_kind, AccessMode access_mode,
                         const AccessOrigin *origin);

/* Replaces `usages` with those of a validated call. A launch or a migration has one for each argument, in order.
 * Returns false if allocation fails. */
[[nodiscard]] bool call_list_usages(const Call *call, ResourceUsageList *usages);

#endif
