/* Commands in flight: their registration, the waits for them, and their retirement. event.h declares these. */
#include "module/objects/interruptible_wait.h"
#include "module/objects/kernel_fault.h"
#include "module/objects/launch_history.h"
#include "module/objects/trace.h"

constexpr size_t POLL_INTERVAL = 64;
constexpr size_t MAX_IN_FLIGHT_COUNT = 4096;
constexpr size_t MAX_SKIPPED_COUNT = 8;

static void register_out_of_order_event(Event *event, Queue *queue, Fence fence) {
  while ((fence & FENCE_AFTER_ALL) && !list_is_empty(&queue->since_fence)) list_remove(queue->since_fence.next);
  list_append(&queue->since_fence, &event->since_fence);
  if (fence & FENCE_BEFORE_ALL) queue->barrier = event;
  queue->side_command_count += event->side_queue != nullptr;
}

void event_mark_in_flight(Event *event, Queue *queue, Fence fence) {
  for (size_t i = 0; i < event->retained_count; i++) object_retain(event->retained[i]);
  object_retain(&event->object);
  object_retain(&queue->object);
  event->queue = queue;
  list_append(&queue->in_flight, &event->link);
  if (queue->in_flight_count++ == 0) list_append(&queue->object.registry->busy_queues, &queue->busy);
  queue->object.registry->launches.pending_count += event->is_launch;
  queue->needs_flush = true;
  if (queue->state.order.out_of_order) register_out_of_order_event(event, queue, fence);
}

void event_retire(Event *event) {
  Queue *queue = event->queue;
  /* The caller has already determined the outcome of the command. */
  if (event->waiter) (void)event_join_waiter(event);
  if (event->is_launch) record_retired_launch(event);
  if (event->line_hash) launch_history_end(event);
  event->queue = nullptr;
  list_remove(&event->link);
  if (--queue->in_flight_count == 0) list_remove(&queue->busy);
  queue->failed_count -= event->failed;
  if (queue->state.order.out_of_order) {
    list_remove(&event->since_fence);
    queue->side_command_count -= event->side_queue != nullptr;
    if (queue->barrier == event) queue->barrier = nullptr;
  }
  if (event->trace_entry) trace_finish_command(event);
  while (event->retained_count) object_release(event->retained[--event->retained_count]);
  object_release(&event->object);
  object_release(&queue->object);
}

void event_mark_host_synchronized(Event *event) {
  timestamp_mark_host_synchronized(&event->timestamp);
  if (event->queue) event_retire(event);
  retire_synchronized_events(event->object.registry);
}

static Event *get_oldest_event(const Queue *queue) {
  return list_is_empty(&queue->in_flight) ? nullptr : CONTAINER_OF(queue->in_flight.next, Event, link);
}

cl_int queue_finish(Queue *queue) {
  cl_int status = driver.clFinish(queue->handle);
  for (size_t i = 0; !status && queue->side_command_count && i < queue->side_queues.count; i++)
    status = driver.clFinish(queue->side_queues.items[i].handle);
  if (status) return status;
  VectorTimestamp all = queue_order_get_timestamp(&queue->state.order);
  timestamp_mark_host_synchronized(&all);
  retire_synchronized_events(queue->object.registry);
  return CL_SUCCESS;
}

void queue_drain(Queue *queue) {
  /* After a fault, no wait can be trusted to return. */
  if (has_kernel_fault(queue->object.registry, queue->state.device)) return;
  object_retain(&queue->object);
  /* A finish may end at a failed command, as Oclgrind's does, and leave the earlier ones waiting. */
  bool finished =
      !queue_find_pending_user_event(queue) && !queue->failed_count && driver.clFinish(queue->handle) == CL_SUCCESS;
  FOR_EACH (Event, event, &queue->in_flight, link) {
    if ((finished && !event->side_queue) ||
        (!event_find_pending_user_event(event) &&
         (driver.clWaitForEvents(1, &event->handle) == CL_SUCCESS || event_is_finished(event))))
      event_retire(event);
  }
  object_release(&queue->object);
}

static void retire_leading_events(Queue *queue, bool (*is_done)(const Event *)) {
  object_retain(&queue->object);
  /* In an out-of-order queue, a few slow commands must not keep all the later ones in flight. */
  size_t skip_count = queue->state.order.out_of_order ? min_size(MAX_SKIPPED_COUNT, queue->in_flight_count) : 0;
  for (Event *event; (event = get_oldest_event(queue));) {
    if (is_done(event)) {
      event_retire(event);
    } else if (skip_count-- > 0) {
      list_remove(&event->link);
      list_append(&queue->in_flight, &event->link);
    } else {
      break;
    }
  }
  object_release(&queue->object);
}

static void retire_in_all_queues(Registry *registry, bool (*is_done)(const Event *)) {
  FOR_EACH (Queue, queue, &registry->busy_queues, busy) retire_leading_events(queue, is_done);
}

static bool is_event_host_synchronized(const Event *event) { return is_host_synchronized(event->timestamp.epoch); }

void poll_queues(Registry *registry) { retire_in_all_queues(registry, event_is_finished); }

void retire_synchronized_events(Registry *registry) {
  /* A fault fails every later wait, so one that succeeds clears the launches that ended before it. */
  registry->launches.unconfirmed.count = 0;
  registry->launches.unconfirmed.is_truncated = false;
  retire_in_all_queues(registry, is_event_host_synchronized);
}

void queue_throttle(Queue *queue) {
  if (++queue->since_poll < POLL_INTERVAL) return;
  queue->since_poll = 0;
  if (queue->in_flight_count >= MAX_IN_FLIGHT_COUNT && !event_find_pending_user_event(get_oldest_event(queue))) {
    /* Waiting for a later command saves one sleep for each of those before it. */
    ListNode *link = &queue->in_flight;
    for (size_t i = 0; i < 2 * POLL_INTERVAL; i++) link = link->next;
    Event *later = CONTAINER_OF(link, Event, link);
    if (!event_find_pending_user_event(later) && event_wait_interruptibly(later, STOP_REQUESTED) != WAIT_INTERRUPTED)
      driver.clWaitForEvents(1, &later->handle);
  }
  retire_leading_events(queue, event_is_finished);
}

static void drain_queues(Context *context, bool is_interruptible) {
  object_retain(&context->object);
  FOR_EACH (Queue, queue, &context->object.registry->busy_queues, busy) {
    if (queue->object.context != context || has_kernel_fault(context->object.registry, &context->common)) continue;
    if (!is_interruptible || queue_wait_interruptibly(queue, STOP_UNWINDING) != WAIT_INTERRUPTED) queue_drain(queue);
  }
  object_release(&context->object);
}

void context_drain(Context *context) { drain_queues(context, true); }

void context_drain_uninterruptibly(Context *context) { drain_queues(context, false); }
