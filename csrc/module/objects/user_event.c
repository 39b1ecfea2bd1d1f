#include "module/objects/user_event.h"

void event_record_waiter(Event *event) {
  if (!is_pending_user_event(event) || event->awaited) return;
  event->awaited = true;
  event->object.context->awaited_user_events++;
}

/* Drivers treat a failed event's waiters differently, so clbuf marks them all as failed. If `user_event` is null, this
 * applies to the waiters of every pending user event of `context`. */
static void fail_waiters(const Context *context, const Event *user_event) {
  for (Event *event = nullptr; (event = find_next_event_in_flight(context->object.registry, event));) {
    if (event->failed || event->object.context != context) continue;
    event->failed = user_event ? vector_clock_includes(event->timestamp.before, user_event->timestamp.epoch.timeline, 1)
                               : event_find_pending_user_event(event) != nullptr;
    event->queue->failed_count += event->failed;
  }
}

static void record_user_event_set(Event *event, bool fails) {
  event->failed = fails;
  timestamp_mark_host_synchronized(&event->timestamp);
  list_remove(&event->link);
  event->object.context->awaited_user_events -= event->awaited;
  event->object.registry->generation++;
  object_release(&event->object);
}

/* Flushes the commands that a user event blocked, and retires those that have failed. */
static void resume_waiters(Context *context) {
  bool any_failed = false;
  FOR_EACH (Queue, queue, &context->object.registry->busy_queues, busy) {
    if (queue->object.context != context) continue;
    any_failed |= queue->failed_count > 0;
    /* A failure leaves needs_flush set, so the next wait retries the flush. */
    (void)queue_flush(queue);
  }
  if (any_failed) context_drain_uninterruptibly(context);
  if (!context->awaited_user_events) context_destroy_deferred(context);
}

cl_int user_event_set(Event *event, bool fails) {
  Context *context = event->object.context;
  bool awaited = event->awaited;
  /* A failure must not race with commands that are still running ahead of its waiters. */
  if (fails && awaited) context_drain_uninterruptibly(context);
  cl_int status = driver.clSetUserEventStatus(event->handle, fails ? -1 : CL_COMPLETE);
  if (status != CL_SUCCESS) return status;
  if (fails && awaited) fail_waiters(context, event);
  record_user_event_set(event, fails);
  if (awaited) resume_waiters(context);
  return CL_SUCCESS;
}

void context_stop(Context *context) {
  context_drain(context);
  if (list_is_empty(&context->pending_user_events)) return;
  context_drain_uninterruptibly(context);
  fail_waiters(context, nullptr);
  FOR_EACH (Event, event, &context->pending_user_events, link) {
    if (RETRY_ONCE(driver.clSetUserEventStatus(event->handle, -1)) == CL_SUCCESS) record_user_event_set(event, true);
  }
  resume_waiters(context);
}

/* An unreferenced user event that has waiters stays pending, so that hazard detection does not depend on the collector.
 */
static void close_user_event(Object *object) {
  Event *event = (Event *)object;
  /* If this fails, the event stays pending until context_stop. */
  if (is_pending_user_event(event) && !event->awaited) (void)user_event_set(event, false);
}

Event *user_event_new(Context *context, cl_event handle, SourceLocation location) {
  static const ObjectVtable VTABLE = {
      .close = close_user_event, .destroy = event_destroy, .owns_context = true, .is_event = true};
  Event *event = object_new(sizeof *event, &VTABLE, context->object.registry, context, location);
  event->handle = handle;
  event->operation_name = "user event";
  event->is_user = true;
  require_memory(timestamp_init_user_event(&event->timestamp, event));
  object_retain(&event->object);
  list_append(&context->pending_user_events, &event->link);
  return event;
}
