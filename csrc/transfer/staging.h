/* Transfers pageable memory faster than the driver does, by a multithreaded copy through pinned memory. */
#ifndef CLBUF_TRANSFER_STAGING_H
#define CLBUF_TRANSFER_STAGING_H

#include <stdatomic.h>

#include "transfer/pinned.h"
#include "transfer/transfer.h"

constexpr size_t RING_BYTES = 64 * MIB;

/* The pinned memory of one transfer at a time. A device writes at half its rate to memory that is still in a core's
 * cache, so successive transfers cycle through all of it. */
typedef struct {
  atomic_bool is_acquired;
  PinnedMemory pinned;
  size_t next;
  /* In order, and without profiling, which saves a tenth of each command's time. */
  cl_command_queue queue;
  cl_device_id device;
} StagingRing;

/* Blocks, and leaves no command running on failure. The caller has acquired `ring`, and has waited for the transfer's
 * dependencies. Only the calling thread calls the driver. */
[[nodiscard]] cl_int transfer_through_ring(const Transfer *transfer, StagingRing *ring);

#endif
