/* A layer to go beneath clbuf's, which makes the device seem to have memory of its own, so that a CPU takes the ring.
 * With $REFUSE_PARTS it refuses the ring's transfers, as a driver in trouble might. With $NAME_AS_NVIDIA its
 * platform is one where a use_host_ptr buffer pins memory. */
#include "../support/layer_beneath.h"

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                                          size_t *size_returned) {
  cl_int status = next.clGetDeviceInfo(device, name, size, value, size_returned);
  if (!status && value && name == CL_DEVICE_HOST_UNIFIED_MEMORY) *(cl_bool *)value = CL_FALSE;
  return status;
}

static cl_int CL_API_CALL get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                                            size_t *size_returned) {
  cl_int status = next.clGetPlatformInfo(platform, name, size, value, size_returned);
  if (!status && value && name == CL_PLATFORM_NAME) strncpy(value, "NVIDIA", size);
  return status;
}

static cl_int CL_API_CALL write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                                       size_t size, const void *host, cl_uint count, const cl_event *waits,
                                       cl_event *event) {
  if (!blocks && offset > 0) return CL_OUT_OF_RESOURCES;
  return next.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, host, count, waits, event);
}

static void replace_entries(cl_icd_dispatch *table) {
  table->clGetDeviceInfo = get_device_info;
  if (getenv("NAME_AS_NVIDIA")) table->clGetPlatformInfo = get_platform_info;
  if (getenv("REFUSE_PARTS")) table->clEnqueueWriteBuffer = write_buffer;
}
