/* A preload library that makes commands no-ops, so that only the binding's overhead is measured. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <string.h>

static char memory[4096];

static cl_int return_event(cl_event *event) {
  if (event) *event = (cl_event)memory;
  return CL_SUCCESS;
}

#define EVENT_PARAMETERS cl_uint, const cl_event *, cl_event *event

cl_int clEnqueueWriteBuffer(cl_command_queue, cl_mem, cl_bool, size_t, size_t, const void *, EVENT_PARAMETERS) {
  return return_event(event);
}
cl_int clEnqueueUnmapMemObject(cl_command_queue, cl_mem, void *, EVENT_PARAMETERS) { return return_event(event); }
cl_int clEnqueueNDRangeKernel(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, const size_t *,
                              EVENT_PARAMETERS) {
  return return_event(event);
}

void *clEnqueueMapBuffer(cl_command_queue, cl_mem, cl_bool, cl_map_flags, size_t, size_t, EVENT_PARAMETERS,
                         cl_int *status) {
  if (status) *status = CL_SUCCESS;
  return_event(event);
  return memory;
}

cl_int clGetEventInfo(cl_event, cl_event_info, size_t size, void *value, size_t *) {
  memset(value, CL_COMPLETE, size);
  return CL_SUCCESS;
}

cl_int clWaitForEvents(cl_uint, const cl_event *) { return CL_SUCCESS; }
cl_int clRetainEvent(cl_event) { return CL_SUCCESS; }
cl_int clReleaseEvent(cl_event) { return CL_SUCCESS; }
