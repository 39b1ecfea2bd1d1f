/* Launches a kernel on the second half of a buffer, and prints the first number of each half. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>

int main() {
  static int numbers[4096];
  const char *source = "kernel void k(global int *x) { *x += 1; }";
  cl_platform_id platform;
  cl_device_id device;
  cl_uint bits;
  if (clGetPlatformIDs(1, &platform, nullptr) || clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr))
    return 1;
  clGetDeviceInfo(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN, sizeof bits, &bits, nullptr);
  size_t half = bits / 8;
  cl_context context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, nullptr);
  cl_mem parent = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 2 * half, numbers, nullptr);
  cl_mem sub = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){half, half}, nullptr);
  cl_program program = clCreateProgramWithSource(context, 1, &source, nullptr, nullptr);
  clBuildProgram(program, 0, nullptr, "", nullptr, nullptr);
  cl_kernel kernel = clCreateKernel(program, "k", nullptr);
  clSetKernelArg(kernel, 0, sizeof sub, &sub);
  clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &(size_t){1}, nullptr, 0, nullptr, nullptr);
  if (clEnqueueReadBuffer(queue, parent, CL_TRUE, 0, 2 * half, numbers, 0, nullptr, nullptr)) return 1;
  printf("%d %d\n", numbers[0], numbers[half / sizeof *numbers]);
  return 0;
}
