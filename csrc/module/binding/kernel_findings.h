/* Delivers the findings of checked launches to the script. */
#ifndef CLBUF_BINDING_KERNEL_FINDINGS_H
#define CLBUF_BINDING_KERNEL_FINDINGS_H

#include "module/binding/runtime.h"

[[gnu::cold, gnu::noinline]] void deliver_kernel_findings(lua_State *L, Context *context, Mapping *new_mapping);

/* Call this after the host has synchronized with commands of `context`. It raises the certain findings, prints the
 * possible ones, or lists both in ctx:tolerate. If it raises, it unmaps `new_mapping`, which may be null. */
static inline void report_kernel_findings(lua_State *L, Context *context, Mapping *new_mapping) {
  if (context->checks.checker) deliver_kernel_findings(L, context, new_mapping);
}

#endif
