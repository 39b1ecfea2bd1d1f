/* Get a kernel's results to the host, by a read map or by a read into pinned memory.
 *
 * Where the device shares the host's memory, a read map moves nothing, so take the first way. Where it has its own,
 * the bytes must cross the link, and they cross fastest into pinned memory, so take the second. `clbuf advise` measures
 * which holds on your device. Either way, use the results where they arrive rather than copying them again.
 *
 * Build it with: cc -O2 readback.c -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 18, SIZE = COUNT * sizeof(cl_uint) };

static const char *SOURCE = "kernel void produce(global uint *x) { x[get_global_id(0)] = 3 * get_global_id(0); }";

#define CHECK(status) check_status(status, __LINE__)

static void check_status(cl_int status, int line) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d at line %d\n", status, line);
  exit(EXIT_FAILURE);
}

/* Returns the first GPU, or else the first device of any kind. */
static cl_device_id select_device(void) {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  CHECK(clGetPlatformIDs(16, platforms, &count));
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  cl_device_id device = NULL;
  for (int t = 0; t < 2; t++)
    for (cl_uint p = 0; p < count && p < 16; p++)
      if (clGetDeviceIDs(platforms[p], types[t], 1, &device, NULL) == CL_SUCCESS) return device;
  CHECK(CL_DEVICE_NOT_FOUND);
  return NULL;
}

/* Starts the kernel on a new buffer, and returns the buffer. */
static cl_mem launch_producer(cl_context context, cl_command_queue queue, cl_kernel kernel, cl_mem_flags flags) {
  cl_int status;
  cl_mem results = clCreateBuffer(context, flags, SIZE, NULL, &status);
  CHECK(status);
  const size_t count = COUNT;
  CHECK(clSetKernelArg(kernel, 0, sizeof results, &results));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
  return results;
}

static size_t count_mismatches(const cl_uint *results) {
  size_t wrong = 0;
  for (cl_uint i = 0; i < COUNT; i++) wrong += results[i] != 3 * i;
  return wrong;
}

int main(void) {
  cl_int status;
  cl_device_id device = select_device();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CHECK(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
  CHECK(status);
  CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "produce", &status);
  CHECK(status);

  /* The first way: the kernel writes memory that the host can reach, and the host maps it. Ask for CL_MAP_READ alone,
   * since with CL_MAP_WRITE the unmap may send every byte back. A blocking map waits for the kernel by itself. */
  cl_mem shared = launch_producer(context, queue, kernel, CL_MEM_WRITE_ONLY | CL_MEM_ALLOC_HOST_PTR);
  cl_uint *mapped = clEnqueueMapBuffer(queue, shared, CL_TRUE, CL_MAP_READ, 0, SIZE, 0, NULL, NULL, &status);
  CHECK(status);
  size_t wrong = count_mismatches(mapped);
  CHECK(clEnqueueUnmapMemObject(queue, shared, mapped, 0, NULL, NULL));

  /* The second way: the kernel writes the device's memory, and the host reads that into a pinned block. The block is a
   * CL_MEM_ALLOC_HOST_PTR buffer that stays mapped. Pinning is slow, so keep it for all later reads. */
  cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, SIZE, NULL, &status);
  CHECK(status);
  cl_uint *pinned =
      clEnqueueMapBuffer(queue, staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, SIZE, 0, NULL, NULL, &status);
  CHECK(status);
  cl_mem on_device = launch_producer(context, queue, kernel, CL_MEM_WRITE_ONLY);
  CHECK(clEnqueueReadBuffer(queue, on_device, CL_TRUE, 0, SIZE, pinned, 0, NULL, NULL));
  wrong += count_mismatches(pinned);
  CHECK(clEnqueueUnmapMemObject(queue, staging, pinned, 0, NULL, NULL));

  CHECK(clFinish(queue));
  CHECK(clReleaseMemObject(shared));
  CHECK(clReleaseMemObject(staging));
  CHECK(clReleaseMemObject(on_device));
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  printf("readback: %s\n", wrong ? "WRONG RESULTS" : "the results are right");
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
