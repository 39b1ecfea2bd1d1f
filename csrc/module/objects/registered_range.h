/* The ranges of host memory that a script has registered.
 *
 * A range is closed with its backing, and so stops keeping its context open. It stays pinned until the backing is
 * destroyed, when no transfer is in flight. The memory is freed only after the driver has unpinned every range. */
#ifndef CLBUF_OBJECTS_REGISTERED_RANGE_H
#define CLBUF_OBJECTS_REGISTERED_RANGE_H

#include "module/objects/host_backing.h"
#include "transfer/registration.h"

typedef struct {
  Object object;
  struct RegisteredBlock *block;
  IntervalNode addresses;
  HostRegistration registration; /* This is zeroed if the driver gains nothing from it. */
} RegisteredRange;

/* Returns the range of the whole pages that `addresses` touches. */
Range round_out_to_pages(Range addresses);

/* Iterates over the ranges of `backing` that overlap `addresses`, starting and ending with nullptr. */
RegisteredRange *find_next_registered_range(const Backing *backing, Range addresses, const RegisteredRange *after);

/* Whether one registration has pinned all of `addresses` for the driver of `device`. */
bool is_range_pinned(const Backing *backing, Range addresses, const Device *device);

/* `backing` is open, and is ordinary memory. */
[[nodiscard]] cl_int registered_range_create(Context *context, Backing *backing, Range addresses,
                                             SourceLocation location);

/* No transfer of the backing may be in flight, and no command of the range's context may wait for a user event. */
void registered_range_remove(RegisteredRange *range);

/* These are for the vtable of a backing whose `registered_block` is set. The second takes ownership of its block. */
void close_registered_ranges(HostMemory *host);
void destroy_registered_ranges(HostMemory *host);

#endif
