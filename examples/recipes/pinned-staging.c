/* Move data through a pinned block that is mapped once.
 *
 * A GPU copies at the speed of its link only to and from pinned memory, which cannot be paged out. OpenCL gives such
 * memory as the mapping of a CL_MEM_ALLOC_HOST_PTR buffer. Pinning is slow, so make one block and use it many times.
 *
 * Build it with: cc -O2 pinned-staging.c -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 18, ROUNDS = 2 };

static const char *SOURCE = "kernel void square(global uint *x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";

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
  cl_kernel kernel = clCreateKernel(program, "square", &status);
  CHECK(status);

  /* The staging buffer stays mapped, because the pointer is valid only until the unmap. That is legal as long as no
   * command names this buffer itself. The map allows writing as well as reading, since downloads write to it. */
  const size_t count = COUNT, size = COUNT * sizeof(cl_uint);
  cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
  CHECK(status);
  cl_uint *pinned =
      clEnqueueMapBuffer(queue, staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &status);
  CHECK(status);

  /* The kernel works on an ordinary buffer, which lives on the device. */
  cl_mem data = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
  CHECK(status);
  CHECK(clSetKernelArg(kernel, 0, sizeof data, &data));

  size_t wrong = 0;
  for (cl_uint round = 0; round < ROUNDS; round++) {
    /* Produce the input in the pinned block. Copying it there from other memory would lose much of the gain. */
    for (cl_uint i = 0; i < COUNT; i++) pinned[i] = i + round;

    /* The queue runs its commands in order, so only the last one has to block. */
    CHECK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, size, pinned, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, size, pinned, 0, NULL, NULL));

    for (cl_uint i = 0; i < COUNT; i++) wrong += pinned[i] != (i + round) * (i + round);
  }

  CHECK(clEnqueueUnmapMemObject(queue, staging, pinned, 0, NULL, NULL));
  CHECK(clFinish(queue));
  CHECK(clReleaseMemObject(staging));
  CHECK(clReleaseMemObject(data));
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  printf("pinned-staging: %s\n", wrong ? "WRONG RESULTS" : "the results are right");
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
