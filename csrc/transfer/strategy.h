/* The entry point of this directory. A frontend builds a Transfer and calls select_transfer_strategy. Unless that
 * returns STRATEGY_DIRECT, it waits for the transfer's dependencies and calls run_transfer_strategy. Several threads
 * may do so concurrently with the same Staging. */
#ifndef CLBUF_TRANSFER_STRATEGY_H
#define CLBUF_TRANSFER_STRATEGY_H

#include "transfer/staging.h"

typedef enum {
  STRATEGY_DIRECT,       /* The driver's own read or write. */
  STRATEGY_STAGING_RING, /* Threads copy through pinned memory, for a device with memory of its own. */
  STRATEGY_MAPPING,      /* Threads copy through a mapping, for a device that shares the host's memory. */
} TransferStrategy;

/* A smaller transfer always uses STRATEGY_DIRECT, so a frontend need not build a Transfer for it. */
constexpr size_t MIN_THREADED_TRANSFER_SIZE = MIB;

/* `may_map` is true if nothing else can be using the buffer, since a mapping excludes commands from all of it. */
TransferStrategy select_transfer_strategy(const Transfer *transfer, bool is_pageable, bool may_map);

/* Two rings let one transfer run each way at once, and more would only share the same link. */
constexpr size_t MAX_STAGING_RINGS = 2;

/* The rings of one context, which are pinned at their first use. A zeroed Staging is valid. */
typedef struct {
  StagingRing rings[MAX_STAGING_RINGS];
  atomic_size_t pinned_bytes;
  _Atomic double pinning_seconds;
} Staging;

/* Returns once the data has arrived, and leaves no command running on failure. STRATEGY_STAGING_RING uses the ring's
 * queue, and falls back to STRATEGY_DIRECT if no ring is available. The other strategies use `transfer->queue`. */
[[nodiscard]] cl_int run_transfer_strategy(TransferStrategy strategy, const Transfer *transfer, Staging *staging,
                                           cl_context context);

/* No transfer may be running. */
void staging_free(Staging *staging);

#endif
