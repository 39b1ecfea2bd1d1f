/* Protects pages, so that the program's invalid loads and stores trap. Hold the lock for all of these.
 *
 * Guard only bytes that neither a legal program nor the driver accesses in the forbidden way. Pages that are shared
 * with other data are never protected. */
#ifndef CLBUF_LAYER_HOST_ACCESS_GUARDS_H
#define CLBUF_LAYER_HOST_ACCESS_GUARDS_H

#include "base/extent.h"

typedef enum { GUARD_NONE, GUARD_WRITES, GUARD_ALL } GuardKind;

/* The pages that lie entirely within `bytes`. Its start is not below its end if there is none. */
static inline Range get_whole_pages(Range bytes) {
  return (Range){align_down_to_page(bytes.start + get_page_size() - 1), align_down_to_page(bytes.end)};
}

/* Whether the program may write the page of `address` when it is not guarded. */
bool is_page_writable(uintptr_t address);

void guard_add(const void *owner, const Extent *addresses, GuardKind kind);
void guards_remove_owned(const void *owner);

/* Removes the guards that forbid a store, or if `is_store` is false a load, in `addresses`. */
void guards_remove_conflicting(Range addresses, bool is_store);

bool is_address_guarded(uintptr_t address);
bool has_guards(void);

#endif
