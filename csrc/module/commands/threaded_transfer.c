#include "module/commands/threaded_transfer.h"

#include "base/clock.h"
#include "model/call_transfer.h"
#include "module/objects/registered_range.h"

/* A mapping excludes other queues from the whole buffer, which is known to be harmless only on a CPU. */
static bool may_map(const Queue *queue) {
  const ListNode *busy = &queue->object.registry->busy_queues;
  return queue->state.device->type == CL_DEVICE_TYPE_CPU || list_is_empty(busy) ||
         (busy->next == &queue->busy && busy->previous == &queue->busy);
}

static TransferStrategy select_strategy(const Command *command, const Target *target, const HostSide *host) {
  const Backing *backing = host->view ? view_get_backing(host->view) : nullptr;
  if (command->call.bytes < MIN_THREADED_TRANSFER_SIZE || target->svm || command->is_suppressed ||
      queue_find_pending_user_event(command->queue) ||
      (backing && backing->memory->allocation == target->memory_region.memory->allocation))
    return STRATEGY_DIRECT;
  Transfer transfer = call_get_transfer(&command->call, command->handle, target->buffer->handle, 0, host->data);
  bool is_pageable = !backing || (is_ordinary_memory(backing) &&
                                  !is_range_pinned(backing, transfer_get_host_range(&transfer), transfer.device));
  return select_transfer_strategy(&transfer, is_pageable, may_map(command->queue));
}

/* The command's event is a marker, which costs NVIDIA's driver as much as transferring half a MiB. So there is only
 * one, and it is enqueued during the transfer if it has no dependencies. The host's clock times the transfer. */
typedef struct {
  Command *command;
  bool is_attempted;
  cl_int status;
  double enqueue_time;
} Marker;

static void enqueue_marker(void *argument) {
  Marker *marker = argument;
  if (marker->is_attempted) return;
  marker->is_attempted = true;
  marker->enqueue_time = get_monotonic_seconds();
  marker->status = driver.clEnqueueMarkerWithWaitList(marker->command->handle, EVENTS(marker->command));
}

[[nodiscard]] static cl_int run_with_marker(Command *command, TransferStrategy strategy, Transfer transfer) {
  const Queue *queue = command->queue;
  Marker marker = {.command = command};
  double call_time = get_monotonic_seconds();
  cl_int status = CL_SUCCESS;
  /* The threads touch host memory, which an earlier command may still be using. */
  if (queue->in_flight_count || command->lists->waits.count || queue->state.order.out_of_order) {
    enqueue_marker(&marker);
    if (marker.status != CL_SUCCESS) return marker.status;
    status = driver.clWaitForEvents(1, &command->event);
  }
  transfer.while_waiting = enqueue_marker;
  transfer.argument = &marker;
  double start_time = get_monotonic_seconds();
  if (status == CL_SUCCESS)
    status = run_transfer_strategy(strategy, &transfer, &command->context->staging, command->context->handle);
  double end_time = get_monotonic_seconds();
  enqueue_marker(&marker);
  if (marker.status != CL_SUCCESS) return marker.status;
  if (status != CL_SUCCESS) driver.clReleaseEvent(command->event);
  command->host_times = (HostTimes){true, call_time - marker.enqueue_time, start_time - marker.enqueue_time,
                                    end_time - marker.enqueue_time};
  return status;
}

bool try_threaded_transfer(Command *command, const Target *target, const HostSide *host, cl_int *status) {
  TransferStrategy strategy = select_strategy(command, target, host);
  if (strategy == STRATEGY_DIRECT) return false;
  DriverBuffer buffer = get_driver_buffer(command, target->buffer);
  Transfer transfer = call_get_transfer(&command->call, command->handle, buffer.handle, buffer.start, host->data);
  *status = run_with_marker(command, strategy, transfer);
  return true;
}
