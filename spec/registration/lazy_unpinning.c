/* A layer that makes the device seem to be NVIDIA's, and delays the release of every use_host_ptr buffer. It prints
 * each pin and unpin, and aborts if the memory is unmapped, or the last write is unfinished, while it is pinned. */
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../support/layer_beneath.h"

constexpr useconds_t RELEASE_DELAY_MICROSECONDS = 20000;

static cl_event last_write;

static void require(bool condition, const char *message) {
  if (condition) return;
  fprintf(stderr, "lazy_unpinning: %s\n", message);
  abort();
}

static cl_int CL_API_CALL get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
                                            size_t *size_returned) {
  cl_int status = next.clGetPlatformInfo(platform, name, size, value, size_returned);
  if (!status && value && name == CL_PLATFORM_NAME) snprintf(value, size, "NVIDIA");
  return status;
}

static cl_int CL_API_CALL get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                                          size_t *size_returned) {
  cl_int status = next.clGetDeviceInfo(device, name, size, value, size_returned);
  if (!status && value && name == CL_DEVICE_HOST_UNIFIED_MEMORY) *(cl_bool *)value = CL_FALSE;
  if (!status && value && name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) *(cl_ulong *)value = 128 * MIB;
  return status;
}

static cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *code) {
  if (flags & CL_MEM_USE_HOST_PTR) puts("pin");
  return next.clCreateBuffer(context, flags, size, host, code);
}

static cl_int CL_API_CALL write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                                       size_t size, const void *host, cl_uint count, const cl_event *waits,
                                       cl_event *event) {
  cl_int status = next.clEnqueueWriteBuffer(queue, buffer, blocks, offset, size, host, count, waits, event);
  if (status || !event || blocks) return status;
  if (last_write) next.clReleaseEvent(last_write);
  last_write = *event;
  return next.clRetainEvent(last_write);
}

static void *get_host_pointer(cl_mem buffer) {
  void *host = nullptr;
  next.clGetMemObjectInfo(buffer, CL_MEM_HOST_PTR, sizeof host, &host, nullptr);
  return host;
}

static void *release_after_delay(void *buffer) {
  usleep(RELEASE_DELAY_MICROSECONDS);
  unsigned char residency;
  require(mincore((void *)align_down_to_page((uintptr_t)get_host_pointer(buffer)), 1, &residency) == 0,
          "the memory was unmapped while it was pinned");
  puts("unpin");
  next.clReleaseMemObject(buffer);
  return nullptr;
}

static cl_int CL_API_CALL release_memory(cl_mem buffer) {
  if (!get_host_pointer(buffer)) return next.clReleaseMemObject(buffer);
  cl_int execution = CL_COMPLETE;
  if (last_write)
    next.clGetEventInfo(last_write, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof execution, &execution, nullptr);
  require(execution <= CL_COMPLETE, "the memory was unpinned during a write");
  pthread_t thread;
  require(pthread_create(&thread, nullptr, release_after_delay, buffer) == 0, "cannot start a thread");
  pthread_detach(thread);
  return CL_SUCCESS;
}

static void replace_entries(cl_icd_dispatch *table) {
  table->clGetPlatformInfo = get_platform_info;
  table->clGetDeviceInfo = get_device_info;
  table->clCreateBuffer = create_buffer;
  table->clEnqueueWriteBuffer = write_buffer;
  table->clReleaseMemObject = release_memory;
}
