/* Makes a known number of calls, with a known number of handles, for counting_tool.c. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, nullptr) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr))
    return 1;
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_mem buffer = clCreateBuffer(context, 0, 64, nullptr, nullptr);
  cl_event events[3];
  for (int i = 0; i < 3; i++) clEnqueueFillBuffer(queue, buffer, &i, sizeof i, 0, 64, 0, nullptr, &events[i]);
  clWaitForEvents(3, events);
  clRetainMemObject(buffer);
  clReleaseMemObject(buffer);
  clReleaseContext(context);
  /* The queue keeps the driver's context alive, but the program no longer holds it. */
  cl_uint device_count;
  return clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, sizeof device_count, &device_count, nullptr);
}
