/* A layer below clbuf's that makes commands no-ops, so that only the tool's overhead is measured. */
#include "../../spec/support/layer_beneath.h"

#define EVENT_PARAMETERS cl_uint, const cl_event *, cl_event *event

static char memory[1 << 20];

static cl_int return_event(cl_event *event) {
  if (event) *event = (cl_event)memory;
  return CL_SUCCESS;
}

static cl_int write_buffer(cl_command_queue, cl_mem, cl_bool, size_t, size_t, const void *, EVENT_PARAMETERS) {
  return return_event(event);
}

static cl_int launch_kernel(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, const size_t *,
                            EVENT_PARAMETERS) {
  return return_event(event);
}

static void *map_buffer(cl_command_queue, cl_mem, cl_bool, cl_map_flags, size_t, size_t, EVENT_PARAMETERS,
                        cl_int *status) {
  if (status) *status = CL_SUCCESS;
  return_event(event);
  return memory;
}

static cl_int unmap_buffer(cl_command_queue, cl_mem, void *, EVENT_PARAMETERS) { return return_event(event); }

static cl_int get_status(cl_event, cl_event_info, size_t size, void *value, size_t *) {
  memset(value, CL_COMPLETE, size);
  return CL_SUCCESS;
}

static cl_int get_timestamp(cl_event, cl_profiling_info, size_t, void *value, size_t *) {
  static cl_ulong time;
  *(cl_ulong *)value = ++time;
  return CL_SUCCESS;
}

static cl_int ignore_event(cl_event) { return CL_SUCCESS; }
static cl_int finish_queue(cl_command_queue) { return CL_SUCCESS; }

static void replace_entries(cl_icd_dispatch *table) {
  table->clEnqueueWriteBuffer = write_buffer;
  table->clEnqueueNDRangeKernel = launch_kernel;
  table->clEnqueueMapBuffer = map_buffer;
  table->clEnqueueUnmapMemObject = unmap_buffer;
  table->clGetEventInfo = get_status;
  table->clGetEventProfilingInfo = get_timestamp;
  table->clRetainEvent = table->clReleaseEvent = ignore_event;
  table->clFinish = finish_queue;
}
