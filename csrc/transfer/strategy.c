#include "transfer/strategy.h"

#include "base/clock.h"
#include "memory/pool.h"
#include "transfer/mapped.h"

/* A unified-memory driver copies as fast as one thread, so more threads help only once the data exceeds the caches. */
constexpr size_t MIN_MAPPING_SIZE = 12 * MIB;

TransferStrategy select_transfer_strategy(const Transfer *transfer, bool is_pageable, bool may_map) {
  const Device *device = transfer->device;
  /* Threads do not help where a simulator or a network is the bottleneck. */
  bool has_slow_driver = device->driver_kinds & (DRIVER_OCLGRIND | DRIVER_POCL_REMOTE);
  if (transfer_get_size(transfer) < (device->unified ? MIN_MAPPING_SIZE : MIN_THREADED_TRANSFER_SIZE) ||
      device->version < 120 || has_slow_driver || pool_get_worker_count() < 2)
    return STRATEGY_DIRECT;
  if (!device->unified) return is_pageable ? STRATEGY_STAGING_RING : STRATEGY_DIRECT;
  /* A GPU keeps its images in tiles, so mapping one would add a copy. */
  return may_map && (!transfer->image || device->type == CL_DEVICE_TYPE_CPU) ? STRATEGY_MAPPING : STRATEGY_DIRECT;
}

[[nodiscard]] static bool open_queue(StagingRing *ring, cl_context context, cl_device_id device) {
  if (ring->device == device) return true;
  cl_int status;
  cl_command_queue queue = driver.clCreateCommandQueue(context, device, 0, &status);
  if (status != CL_SUCCESS) return false;
  if (ring->queue) driver.clReleaseCommandQueue(ring->queue);
  ring->queue = queue;
  ring->device = device;
  return true;
}

[[nodiscard]] static bool pin_ring(Staging *staging, StagingRing *ring, cl_context context) {
  if (ring->pinned.data) return true;
  double start_time = get_monotonic_seconds();
  if (pinned_memory_create(&ring->pinned, context, ring->queue, RING_BYTES) != CL_SUCCESS) return false;
  staging->pinning_seconds = get_monotonic_seconds() - start_time;
  staging->pinned_bytes += RING_BYTES;
  return true;
}

static StagingRing *acquire_ring(Staging *staging, cl_context context, cl_device_id device) {
  for (StagingRing *ring = staging->rings; ring < staging->rings + MAX_STAGING_RINGS; ring++) {
    if (atomic_exchange(&ring->is_acquired, true)) continue;
    if (open_queue(ring, context, device) && pin_ring(staging, ring, context)) return ring;
    ring->is_acquired = false;
    break;
  }
  return nullptr;
}

/* OpenCL lets a blocking write return before the data has arrived, so this waits for the event. */
[[nodiscard]] static cl_int transfer_directly(const Transfer *transfer) {
  cl_event event;
  cl_int status = transfer_enqueue(transfer, CL_TRUE, 0, nullptr, &event);
  if (status != CL_SUCCESS) return status;
  status = driver.clWaitForEvents(1, &event);
  driver.clReleaseEvent(event);
  return status;
}

cl_int run_transfer_strategy(TransferStrategy strategy, const Transfer *transfer, Staging *staging,
                             cl_context context) {
  if (strategy == STRATEGY_MAPPING) return transfer_through_mapping(transfer);
  StagingRing *ring =
      strategy == STRATEGY_STAGING_RING ? acquire_ring(staging, context, transfer->device->id) : nullptr;
  if (!ring) return transfer_directly(transfer);
  cl_int status = transfer_through_ring(transfer, ring);
  ring->is_acquired = false;
  return status;
}

void staging_free(Staging *staging) {
  for (StagingRing *ring = staging->rings; ring < staging->rings + MAX_STAGING_RINGS; ring++) {
    pinned_memory_free(&ring->pinned, ring->queue);
    if (ring->queue) driver.clReleaseCommandQueue(ring->queue);
    *ring = (StagingRing){};
  }
  staging->pinned_bytes = 0;
}
