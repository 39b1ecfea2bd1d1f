#include "module/objects/event.h"

void event_destroy(Object *object) {
  Event *event = (Event *)object;
  driver.clReleaseEvent(event->handle);
  if (event->first_handle) driver.clReleaseEvent(event->first_handle);
  timestamp_free(&event->timestamp);
}

const ObjectVtable EVENT_VTABLE = {.destroy = event_destroy, .is_event = true};

Event *find_next_event_in_flight(Registry *registry, const Event *after) {
  if (after && after->link.next != &after->queue->in_flight) return CONTAINER_OF(after->link.next, Event, link);
  ListNode *next = after ? after->queue->busy.next : registry->busy_queues.next;
  if (next == &registry->busy_queues) return nullptr;
  return CONTAINER_OF(CONTAINER_OF(next, Queue, busy)->in_flight.next, Event, link);
}

Event *find_next_event_retaining(const Object *object, const Event *after) {
  for (Event *event; (event = find_next_event_in_flight(object->registry, after)); after = event)
    for (size_t i = 0; i < event->retained_count; i++)
      if (event->retained[i] == object) return event;
  return nullptr;
}

cl_int event_query_status(const Event *event, cl_int *execution) {
  *execution = event->failed ? -1 : CL_COMPLETE;
  if (event->failed || is_host_synchronized(event->timestamp.epoch)) return CL_SUCCESS;
  *execution = event->is_user ? CL_SUBMITTED : CL_QUEUED;
  if (event_find_pending_user_event(event)) return CL_SUCCESS;
  return driver.clGetEventInfo(event->handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof *execution, execution, nullptr);
}

bool event_is_finished(const Event *event) {
  cl_int execution;
  return !event_find_pending_user_event(event) && event_query_status(event, &execution) == CL_SUCCESS &&
         execution <= CL_COMPLETE;
}

const char *get_execution_status_name(cl_int execution) {
  static const char *const STATES[] = {"complete", "running", "submitted", "queued"};
  return execution < 0 ? "failed" : STATES[min_size((size_t)execution, CL_QUEUED)];
}

const char *event_get_status_name(const Event *event) {
  cl_int execution;
  return event_query_status(event, &execution) == CL_SUCCESS ? get_execution_status_name(execution) : "unknown";
}

static cl_ulong add_seconds(cl_ulong time, double seconds) { return time + (cl_ulong)(int64_t)(1e9 * seconds); }

/* A driver takes a marker's queued timestamp during the call, which relates its clock to the host's. Intel's gives only
 * later timestamps. Invalid ones are left unchanged, so that they give no duration. */
static void convert_to_device_clock(const HostTimes *host, cl_ulong times[4]) {
  if (!is_valid_interval(times)) return;
  cl_ulong enqueued = times[0] ? times[0] : times[2];
  times[0] = times[1] = add_seconds(enqueued, host->call_time);
  times[2] = add_seconds(enqueued, host->start_time);
  times[3] = add_seconds(enqueued, host->ended);
}

cl_int event_read_times(const Event *event, cl_ulong times[4]) {
  cl_event first = event->first_handle ? event->first_handle : event->handle;
  cl_event last = event_get_primary_handle(event);
  cl_int status = driver.clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_QUEUED, sizeof *times, &times[0], nullptr);
  if (!status)
    status = driver.clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_SUBMIT, sizeof *times, &times[1], nullptr);
  if (!status)
    status = driver.clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, sizeof *times, &times[2], nullptr);
  if (!status)
    status = driver.clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof *times, &times[3], nullptr);
  if (!status && event->host_times.are_set) convert_to_device_clock(&event->host_times, times);
  return status;
}

/* Drivers without a clock return small constants, and no real clock is so near its origin. A duration of over a year
 * means that the start and the end come from different clocks. */
bool is_valid_interval(const cl_ulong times[4]) {
  constexpr cl_ulong YEAR_NS = 365ULL * 24 * 3600 * 1000000000;
  return times[2] > 1000 && times[2] <= times[3] && times[3] <= INT64_MAX && times[3] - times[2] < YEAR_NS;
}

bool event_read_interval(const Event *event, cl_ulong times[4]) {
  return event->profiled && !event->failed && event_read_times(event, times) == CL_SUCCESS && is_valid_interval(times);
}
