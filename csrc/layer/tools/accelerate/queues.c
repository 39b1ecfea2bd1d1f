#include "layer/tools/accelerate/queues.h"

/* An out-of-order queue is left alone: a marker there would wait for commands that the transfer need not follow. */
AcceleratedQueue *new_accelerated_queue(cl_command_queue handle) {
  const QueueRecord *record = find_queue_record(handle);
  AcceleratedQueue *queue = record && !record->state.order.out_of_order ? allocate_zeroed(sizeof *queue) : nullptr;
  if (queue) queue->context = accelerated_context_ref((cl_context)record->state.context);
  if (queue && queue->context) return queue;
  free(queue);
  return nullptr;
}

void free_accelerated_queue(AcceleratedQueue *queue) {
  if (!queue) return;
  if (queue->side_queue) driver.clReleaseCommandQueue(queue->side_queue);
  accelerated_context_unref(queue->context->handle);
  free(queue);
}

static void add_barrier_until_resumed(AcceleratedQueue *queue, cl_command_queue handle) {
  layer_lock();
  if (queue->is_paused && !queue->resumed) queue->resumed = driver.clCreateUserEvent(queue->context->handle, nullptr);
  cl_event resumed = queue->resumed;
  if (resumed) driver.clRetainEvent(resumed);
  layer_unlock();
  if (!resumed) return;
  (void)RETRY_ONCE(driver.clEnqueueBarrierWithWaitList(handle, 1, &resumed, nullptr));
  driver.clReleaseEvent(resumed);
}

/* This counts the call and then looks for a pause, and queue_pause does the reverse, so one sees the other. */
size_t queue_begin_call(AcceleratedQueue *queue, cl_command_queue handle) {
  size_t ended = queue->calls_ended, call_number = ++queue->calls_begun;
  if (queue->is_paused) add_barrier_until_resumed(queue, handle);
  return call_number == ended + 1 ? call_number : 0;
}

bool queue_pause(AcceleratedQueue *queue, size_t call_number) {
  queue->is_paused = true;
  if (queue->calls_begun == call_number) return true;
  queue_resume(queue);
  return false;
}

void queue_resume(AcceleratedQueue *queue) {
  layer_lock();
  cl_event resumed = queue->resumed;
  queue->resumed = nullptr;
  queue->is_paused = false;
  layer_unlock();
  if (!resumed) return;
  (void)RETRY_ONCE(driver.clSetUserEventStatus(resumed, CL_COMPLETE));
  driver.clReleaseEvent(resumed);
}
