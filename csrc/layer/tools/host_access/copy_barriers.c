#include "layer/tools/host_access/copy_barriers.h"

#include <stdatomic.h>

#include "driver/workarounds.h"

struct CopyBarrier {
  VECTOR(PendingCommand *) commands;
  VECTOR(cl_event) events; /* Those that were incomplete at the submission. */
  BounceBuffer *write_back;
  Extent source_addresses; /* The part of `write_back` that a transfer reads. This is empty for an unmap. */
  bool awaits_start;
  atomic_size_t remaining_count;
  cl_event user_event;
};

static void report_out_of_memory(void) {
  record_unchecked("Some commands, for lack of memory. The program's results may be wrong; run it with --no-guard.");
}

[[nodiscard]] static bool ensure_barrier(CopyBarrier **barrier) {
  if (!*barrier) *barrier = allocate_zeroed(sizeof **barrier);
  return *barrier;
}

static void add_command(CopyBarrier **barrier, PendingCommand *command) {
  if (ensure_barrier(barrier) && VECTOR_PUSH((*barrier)->commands, command)) command->references++;
  else report_out_of_memory();
}

bool copy_barrier_add_copies(CopyBarrier **barrier, const Extent *addresses) {
  bool has_copies = false;
  for (PendingCommand *command = nullptr; (command = get_next_pending_command(command));) {
    if (command->copy == COPY_NONE || !pending_command_overlaps(command, addresses)) continue;
    add_command(barrier, command);
    has_copies = true;
  }
  return has_copies;
}

bool copy_barrier_add_source(CopyBarrier **barrier, BounceBuffer *bounce_buffer, const Extent *addresses) {
  if (!ensure_barrier(barrier)) return false;
  bounce_buffer_ref(bounce_buffer);
  (*barrier)->write_back = bounce_buffer;
  (*barrier)->source_addresses = *addresses;
  (*barrier)->awaits_start = true;
  return true;
}

void copy_barrier_add_write_back(CopyBarrier **barrier, BounceBuffer *bounce_buffer, bool is_blocked) {
  if (!is_blocked) cancel_unused_fill(bounce_buffer);
  for (PendingCommand *command = nullptr; (command = get_next_pending_command(command));)
    if (command->bounce_buffer == bounce_buffer && command->is_writer) add_command(barrier, command);
  if (!(*barrier || (is_blocked && ensure_barrier(barrier)))) return bounce_buffer_write_back(bounce_buffer);
  bounce_buffer_ref(bounce_buffer);
  (*barrier)->write_back = bounce_buffer;
  (*barrier)->awaits_start = is_blocked;
}

static void run_copies(CopyBarrier *barrier) {
  layer_lock();
  for (size_t i = 0; i < barrier->commands.count; i++) {
    pending_command_deliver(barrier->commands.items[i]);
    pending_command_unref(barrier->commands.items[i]);
  }
  if (barrier->write_back) {
    if (barrier->source_addresses.bounds.end)
      bounce_buffer_copy_to_driver(barrier->write_back, &barrier->source_addresses);
    else bounce_buffer_write_back(barrier->write_back);
    bounce_buffer_unref(barrier->write_back);
  }
  layer_unlock();
  if (barrier->user_event) {
    driver.clSetUserEventStatus(barrier->user_event, CL_COMPLETE);
    driver.clReleaseEvent(barrier->user_event);
  }
  free((void *)barrier->commands.items);
  free((void *)barrier->events.items);
  free(barrier);
}

static void CL_CALLBACK count_completion(cl_event, cl_int, void *data) {
  CopyBarrier *barrier = data;
  if (--barrier->remaining_count == 0) run_copies(barrier);
}

static void CL_CALLBACK run_native_kernel(void *arguments) { run_copies(*(CopyBarrier **)arguments); }

/* Returns an event that completes when `command` could start, or nullptr. */
static cl_event enqueue_start_marker(const Command *command) {
  cl_event marker = nullptr, complete_event = nullptr;
  /* With an empty wait list, a marker would wait for all of an out-of-order queue. */
  if (!command->wait_count && command->call.queue->order.out_of_order)
    complete_event = driver.clCreateUserEvent((cl_context)command->call.queue->context, nullptr);
  if (complete_event) driver.clSetUserEventStatus(complete_event, CL_COMPLETE);
  cl_int status = driver.clEnqueueMarkerWithWaitList(command->handle, complete_event ? 1 : command->wait_count,
                                                     complete_event ? &complete_event : command->waits, &marker);
  if (complete_event) driver.clReleaseEvent(complete_event);
  return status ? nullptr : marker;
}

/* An event of another queue may never complete unless that queue is flushed. A driver whose flush blocks runs such an
 * event's command when it is needed. */
static void flush_other_queue(const PendingCommand *pending, const Command *command) {
  if (!command || device_needs_workaround(command->call.queue->device, WORKAROUND_FLUSH_PUT_OFF)) return;
  layer_lock();
  bool needs_flush = pending->queue != command->handle && find_queue_record(pending->queue);
  layer_unlock();
  if (needs_flush) driver.clFlush(pending->queue);
}

/* Returns nullptr if the device has no native kernels. They are preferred to callbacks, which a callback of the program
 * can delay. */
static cl_event enqueue_native_kernel(CopyBarrier *barrier, const Command *command) {
  cl_device_exec_capabilities capabilities = 0;
  cl_event event = nullptr;
  driver.clGetDeviceInfo(command->call.queue->device->id, CL_DEVICE_EXECUTION_CAPABILITIES, sizeof capabilities,
                         &capabilities, nullptr);
  if (!(capabilities & CL_EXEC_NATIVE_KERNEL)) return nullptr;
  cl_int status =
      driver.clEnqueueNativeKernel(command->handle, run_native_kernel, (void *)&barrier, sizeof(CopyBarrier *), 0,
                                   nullptr, nullptr, (cl_uint)barrier->events.count, barrier->events.items, &event);
  return status ? nullptr : event;
}

static cl_event register_callbacks(CopyBarrier *barrier, const Command *command) {
  cl_event user_event = command ? driver.clCreateUserEvent((cl_context)command->call.queue->context, nullptr) : nullptr;
  if (user_event) driver.clRetainEvent(user_event);
  barrier->user_event = user_event;
  barrier->remaining_count = barrier->events.count + 1;
  for (size_t i = 0; i < barrier->events.count; i++)
    if (driver.clSetEventCallback(barrier->events.items[i], CL_COMPLETE, count_completion, barrier) != CL_SUCCESS)
      barrier->remaining_count--;
  count_completion(nullptr, CL_COMPLETE, barrier);
  return user_event;
}

cl_event copy_barrier_submit(CopyBarrier *barrier, const Command *command) {
  cl_event marker = barrier->awaits_start && command ? enqueue_start_marker(command) : nullptr;
  if (marker && !VECTOR_PUSH(barrier->events, marker)) report_out_of_memory();
  for (size_t i = 0; i < barrier->commands.count; i++) {
    const PendingCommand *pending = barrier->commands.items[i];
    flush_other_queue(pending, command);
    if (query_execution_status(pending->event) > CL_COMPLETE && !VECTOR_PUSH(barrier->events, pending->event))
      report_out_of_memory();
  }
  /* A blocking command would wait for these anyway. */
  while (command && command->call.blocking && barrier->events.count)
    driver.clWaitForEvents(1, &barrier->events.items[--barrier->events.count]);
  bool is_pending = barrier->events.count > 0;
  cl_event event = is_pending && command ? enqueue_native_kernel(barrier, command) : nullptr;
  if (!is_pending) run_copies(barrier);
  else if (!event) event = register_callbacks(barrier, command);
  if (marker) driver.clReleaseEvent(marker);
  return event;
}
