#include "layer/tools/accelerate/staged_events.h"

#include "layer/tools/accelerate/queues.h"

struct StagedEvent {
  cl_command_type type;
  cl_ulong times[3]; /* The queued, submit and start times. The end time is the marker's. */
};

static cl_command_type get_command_type(const Call *call) {
  bool writes = call->from.on_host;
  if ((writes ? call->to : call->from).memory_region.memory->image)
    return writes ? CL_COMMAND_WRITE_IMAGE : CL_COMMAND_READ_IMAGE;
  if (call->is_rectangle) return writes ? CL_COMMAND_WRITE_BUFFER_RECT : CL_COMMAND_READ_BUFFER_RECT;
  return writes ? CL_COMMAND_WRITE_BUFFER : CL_COMMAND_READ_BUFFER;
}

bool create_staged_event(Command *command, cl_event start_marker, size_t call_number) {
  static const cl_profiling_info START_MARKER_QUERIES[] = {CL_PROFILING_COMMAND_QUEUED, CL_PROFILING_COMMAND_SUBMIT,
                                                           CL_PROFILING_COMMAND_END};
  StagedEvent *staged = command->is_recorded ? allocate_zeroed(sizeof *staged) : nullptr;
  cl_event end_marker;
  /* NVIDIA's driver gives no times to a marker whose wait list has only a finished marker, so this one has no list. */
  if (!staged || driver.clEnqueueMarkerWithWaitList(command->handle, 0, nullptr, &end_marker) != CL_SUCCESS) {
    free(staged);
    return false;
  }
  /* If another thread has enqueued a command, the new marker may follow it, and waiting for that could deadlock. */
  if (get_accelerated_queue(&command->call)->calls_begun != call_number) {
    driver.clReleaseEvent(end_marker);
    driver.clRetainEvent(end_marker = start_marker);
  }
  staged->type = get_command_type(&command->call);
  for (size_t i = 0; i < COUNT_OF(START_MARKER_QUERIES); i++)
    driver.clGetEventProfilingInfo(start_marker, START_MARKER_QUERIES[i], sizeof *staged->times, &staged->times[i],
                                   nullptr);
  *(StagedEvent **)get_command_state(&accelerate_tool, command) = staged;
  *command->event = end_marker;
  return true;
}

static bool find_staged_event(cl_event event, StagedEvent *found) {
  layer_lock();
  const ObjectRecord *record = find_object(OBJECT_EVENT, event);
  const StagedEvent *staged = record ? record->slots[accelerate_tool.slot] : nullptr;
  if (staged) *found = *staged;
  layer_unlock();
  return staged != nullptr;
}

/* Both overrides call the driver first, so that its validation and error codes apply. */
static cl_int CL_API_CALL get_info(cl_event event, cl_event_info name, size_t size, void *value,
                                   size_t *size_returned) {
  StagedEvent staged;
  cl_int status = accelerate_tool.next.clGetEventInfo(event, name, size, value, size_returned);
  if (!status && value && name == CL_EVENT_COMMAND_TYPE && find_staged_event(event, &staged))
    memcpy(value, &staged.type, sizeof staged.type);
  return status;
}

static cl_int CL_API_CALL get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
                                             size_t *size_returned) {
  StagedEvent staged;
  cl_int status = accelerate_tool.next.clGetEventProfilingInfo(event, name, size, value, size_returned);
  size_t index = name - CL_PROFILING_COMMAND_QUEUED;
  if (!status && value && index < COUNT_OF(staged.times) && find_staged_event(event, &staged) && staged.times[index])
    memcpy(value, &staged.times[index], sizeof *staged.times);
  return status;
}

void attach_staged_event(Command *command) {
  if (!command->is_replaced || !command->call.queue) return;
  StagedEvent **staged = (StagedEvent **)get_command_state(&accelerate_tool, command);
  if (command->event_object) command->event_object->slots[accelerate_tool.slot] = *staged;
  else free(*staged);
  *staged = nullptr;
}

const cl_icd_dispatch STAGED_EVENT_OVERRIDES = {.clGetEventInfo = get_info,
                                                .clGetEventProfilingInfo = get_profiling_info};
