#include "transfer/pinned.h"

cl_int pinned_memory_create(PinnedMemory *pinned, cl_context context, cl_command_queue queue, size_t size) {
  cl_int status;
  cl_mem buffer = driver.clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, nullptr, &status);
  if (status != CL_SUCCESS) return status;
  char *data = driver.clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, nullptr,
                                         nullptr, &status);
  if (status == CL_SUCCESS) *pinned = (PinnedMemory){buffer, data, size};
  else driver.clReleaseMemObject(buffer);
  return status;
}

void pinned_memory_free(PinnedMemory *pinned, cl_command_queue queue) {
  if (!pinned->buffer) return;
  /* Most drivers never free a buffer that is released while mapped. */
  (void)RETRY_ONCE(driver.clEnqueueUnmapMemObject(queue, pinned->buffer, pinned->data, 0, nullptr, nullptr));
  (void)RETRY_ONCE(driver.clFinish(queue));
  driver.clReleaseMemObject(pinned->buffer);
  *pinned = (PinnedMemory){};
}
