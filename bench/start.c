/* From the start of a process to its first context, in plain C. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

int main() {
  cl_platform_id platform;
  cl_device_id device;
  if (clGetPlatformIDs(1, &platform, nullptr) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr))
    return 1;
  return clReleaseContext(clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr));
}
