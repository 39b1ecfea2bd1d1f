/* Give a kernel its input without a copy, on a device that shares the host's memory.
 *
 * There are two ways. CL_MEM_USE_HOST_PTR wraps an array that you already have. CL_MEM_ALLOC_HOST_PTR lets
 * the driver allocate, and you produce the data in its mapping; on Mali, only this way avoids the copy. Both are right
 * on a GPU with its own memory too, but there the driver copies.
 *
 * Build it with: cc -O2 zero-copy-input.c -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 18, PAGE = 4096 };

static const char *SOURCE = "kernel void add(global const uint *a, global const uint *b, global uint *sum) {"
                            "  size_t i = get_global_id(0);"
                            "  sum[i] = a[i] + b[i];"
                            "}";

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

static void CL_CALLBACK free_array(cl_mem buffer, void *array) {
  (void)buffer;
  free(array);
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
  cl_kernel kernel = clCreateKernel(program, "add", &status);
  CHECK(status);
  const size_t count = COUNT, size = COUNT * sizeof(cl_uint);

  /* The first way: your own array. Drivers share it only if it is well aligned, and whole pages suit them all. Fill it
   * before the buffer is made, because from then on the host may touch it only through a map. */
  cl_uint *array = aligned_alloc(PAGE, size);
  if (!array) CHECK(CL_OUT_OF_HOST_MEMORY);
  for (cl_uint i = 0; i < COUNT; i++) array[i] = i;
  cl_mem a = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_USE_HOST_PTR, size, array, &status);
  CHECK(status);
  /* The driver may still use the array after the buffer's release, so it is freed in a destructor callback. */
  CHECK(clSetMemObjectDestructorCallback(a, free_array, array));

  /* The second way: the driver's memory. This kind of map promises to overwrite every byte, so that no driver fetches
   * the old contents. The unmap must come before the kernel. */
  cl_mem b = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
  CHECK(status);
  cl_uint *input =
      clEnqueueMapBuffer(queue, b, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, size, 0, NULL, NULL, &status);
  CHECK(status);
  for (cl_uint i = 0; i < COUNT; i++) input[i] = 2 * i;
  CHECK(clEnqueueUnmapMemObject(queue, b, input, 0, NULL, NULL));

  cl_mem sum = clCreateBuffer(context, CL_MEM_WRITE_ONLY | CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
  CHECK(status);
  CHECK(clSetKernelArg(kernel, 0, sizeof a, &a));
  CHECK(clSetKernelArg(kernel, 1, sizeof b, &b));
  CHECK(clSetKernelArg(kernel, 2, sizeof sum, &sum));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));

  /* The result is read in place, too. */
  cl_uint *output = clEnqueueMapBuffer(queue, sum, CL_TRUE, CL_MAP_READ, 0, size, 0, NULL, NULL, &status);
  CHECK(status);
  size_t wrong = 0;
  for (cl_uint i = 0; i < COUNT; i++) wrong += output[i] != 3 * i;
  CHECK(clEnqueueUnmapMemObject(queue, sum, output, 0, NULL, NULL));

  CHECK(clFinish(queue));
  CHECK(clReleaseMemObject(a));
  CHECK(clReleaseMemObject(b));
  CHECK(clReleaseMemObject(sum));
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  printf("zero-copy-input: %s\n", wrong ? "WRONG RESULTS" : "the results are right");
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
