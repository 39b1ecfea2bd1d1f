/* Events, and every way in which the program can observe from one that work is complete. */
#include "driver/workarounds.h"
#include "layer/intercept/commands.h"
#include "layer/objects/released_handles.h"

/* A command starts only after all of its predecessors have completed. */
static void mark_predecessors_synchronized(cl_event handle, SourceLocation location) {
  layer_lock();
  const EventRecord *event = find_event_record(handle);
  if (event && event->queue) {
    VectorTimestamp predecessors = event->timestamp;
    predecessors.epoch.number--;
    timestamp_mark_host_synchronized(&predecessors);
    RUN_HOOKS(host_synchronized,
              &(Synchronization){SYNCHRONIZED_BY_EVENTS, location, .events = &handle, .event_count = 1});
  }
  layer_unlock();
}

static void mark_events_synchronized(const cl_event *events, size_t count, SourceLocation location) {
  layer_lock();
  for (size_t i = 0; i < count; i++) {
    const EventRecord *event = find_event_record(events[i]);
    if (!event && !find_released_handle(OBJECT_EVENT, events[i]))
      mark_order_unknown("Waits for an event that an extension has made.");
    if (event && event->queue) timestamp_mark_host_synchronized(&event->timestamp);
  }
  RUN_HOOKS(host_synchronized,
            &(Synchronization){SYNCHRONIZED_BY_EVENTS, location, .events = events, .event_count = count});
  layer_unlock();
}

static cl_int CL_API_CALL wait_for_events(cl_uint count, const cl_event *events) {
  SourceLocation location = get_call_location();
  this_thread.call_depth++;
  cl_int status = downstream.clWaitForEvents(count, events);
  this_thread.call_depth--;
  if (status == CL_SUCCESS || status == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    mark_events_synchronized(events, count, location);
  else RUN_HOOKS(driver_rejected, &(AccessOrigin){"clWaitForEvents", location, nullptr}, status);
  return status;
}

/* The newest specification does not count this as a synchronization, but older ones did, and programs rely on it. */
static cl_int CL_API_CALL get_info(cl_event event, cl_event_info name, size_t size, void *value,
                                   size_t *size_returned) {
  cl_int status = downstream.clGetEventInfo(event, name, size, value, size_returned);
  if (status || name != CL_EVENT_COMMAND_EXECUTION_STATUS || !value) return status;
  if (*(cl_int *)value <= CL_COMPLETE) mark_events_synchronized(&event, 1, get_call_location());
  else if (*(cl_int *)value == CL_RUNNING) mark_predecessors_synchronized(event, get_call_location());
  return status;
}

/* Times are given only for a command that is complete. */
static cl_int CL_API_CALL get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                             size_t *size_returned) {
  cl_int status = downstream.clGetEventProfilingInfo(event, name, size, value, size_returned);
  if (!status && (name >= CL_PROFILING_COMMAND_END || query_execution_status(event) == CL_COMPLETE))
    mark_events_synchronized(&event, 1, get_call_location());
  return status;
}

static cl_int CL_API_CALL set_user_event(cl_event event, cl_int execution) {
  SourceLocation location = get_call_location();
  this_thread.call_depth++;
  cl_int status = downstream.clSetUserEventStatus(event, execution);
  this_thread.call_depth--;
  if (status) RUN_HOOKS(driver_rejected, &(AccessOrigin){"clSetUserEventStatus", location, nullptr}, status);
  layer_lock();
  if (!status) user_event_record_set(event);
  layer_unlock();
  return status;
}

typedef struct {
  void(CL_CALLBACK *function)(cl_event, cl_int, void *);
  void *data;
  SourceLocation location;
  ObjectRecord *object;
} Callback;

static void end_callback(Callback *callback) {
  layer_lock();
  if (callback->object) callback->object->pending_callbacks--;
  unlock_and_collect_object(callback->object, callback->location);
  free(callback);
}

static void CL_CALLBACK on_event(cl_event event, cl_int execution, void *data) {
  Callback *callback = data;
  if (execution <= CL_COMPLETE) mark_events_synchronized(&event, 1, callback->location);
  else if (execution == CL_RUNNING) mark_predecessors_synchronized(event, callback->location);
  ThreadState outer = thread_enter_callback();
  callback->function(event, execution, callback->data);
  this_thread = outer;
  end_callback(callback);
}

static cl_int CL_API_CALL set_callback(cl_event event, cl_int execution,
                                       void(CL_CALLBACK *function)(cl_event, cl_int, void *), void *data) {
  Callback *callback = function ? malloc(sizeof *callback) : nullptr;
  if (!callback) {
    if (function) mark_order_unknown("Some callbacks, for lack of memory.");
    return downstream.clSetEventCallback(event, execution, function, data);
  }
  *callback = (Callback){function, data, get_call_location(), nullptr};
  /* The program may release the event before the callback comes. */
  layer_lock();
  callback->object = find_object(OBJECT_EVENT, event);
  if (callback->object) callback->object->pending_callbacks++;
  const EventRecord *record = find_event_record(event);
  const QueueRecord *queue = record && record->queue ? find_queue_record(record->queue) : nullptr;
  bool drops_late_callbacks = queue && device_needs_workaround(queue->state.device, WORKAROUND_LATE_CALLBACK_MADE);
  layer_unlock();
  /* The layer's own wait may have completed the command sooner than the program expects. */
  cl_int now = CL_QUEUED;
  if (drops_late_callbacks)
    downstream.clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof now, &now, nullptr);
  if (now <= CL_COMPLETE) {
    on_event(event, now < CL_COMPLETE ? now : execution, callback);
    return CL_SUCCESS;
  }
  cl_int status = downstream.clSetEventCallback(event, execution, on_event, callback);
  if (status) end_callback(callback);
  return status;
}

void intercept_events(cl_icd_dispatch *table) {
  table->clWaitForEvents = wait_for_events;
  table->clGetEventInfo = get_info;
  table->clGetEventProfilingInfo = get_profiling_info;
  table->clSetUserEventStatus = set_user_event;
  table->clSetEventCallback = set_callback;
}
