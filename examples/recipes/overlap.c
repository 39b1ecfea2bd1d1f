/* Hide uploads and downloads behind kernels, with chunks and three queues.
 *
 * A GPU can upload, compute and download at the same time, but one in-order queue does one thing at a time. So the data
 * is cut into chunks, and each kind of work gets a queue: while one chunk is computed, the next goes up and the last
 * comes down. The host's side must be pinned, since a driver may block on a transfer of pageable memory.
 *
 * Build it with: cc -O2 overlap.c -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { CHUNKS = 4, CHUNK_COUNT = 1 << 16, COUNT = CHUNKS * CHUNK_COUNT };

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
  cl_command_queue uploads = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_command_queue kernels = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_command_queue downloads = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
  CHECK(status);
  CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "square", &status);
  CHECK(status);

  /* Pinned memory is the mapping of a CL_MEM_ALLOC_HOST_PTR buffer, which stays mapped while it is in use. */
  const size_t size = COUNT * sizeof(cl_uint), chunk_size = size / CHUNKS, chunk_count = CHUNK_COUNT;
  cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, NULL, &status);
  CHECK(status);
  cl_uint *pinned =
      clEnqueueMapBuffer(uploads, staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, 0, NULL, NULL, &status);
  CHECK(status);
  for (cl_uint i = 0; i < COUNT; i++) pinned[i] = i;

  /* Each chunk has its own buffer, because two queues may not change one buffer at the same time. */
  cl_mem chunks[CHUNKS];
  for (int c = 0; c < CHUNKS; c++) {
    chunks[c] = clCreateBuffer(context, CL_MEM_READ_WRITE, chunk_size, NULL, &status);
    CHECK(status);
  }

  /* Only events order the work of different queues. A queue must be flushed before another waits for one of its events,
   * or that wait may never end. */
  for (int c = 0; c < CHUNKS; c++) {
    cl_uint *part = pinned + c * chunk_count;
    cl_event uploaded, computed;
    CHECK(clEnqueueWriteBuffer(uploads, chunks[c], CL_FALSE, 0, chunk_size, part, 0, NULL, &uploaded));
    CHECK(clFlush(uploads));
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &chunks[c]));
    CHECK(clEnqueueNDRangeKernel(kernels, kernel, 1, NULL, &chunk_count, NULL, 1, &uploaded, &computed));
    CHECK(clFlush(kernels));
    CHECK(clEnqueueReadBuffer(downloads, chunks[c], CL_FALSE, 0, chunk_size, part, 1, &computed, NULL));
    CHECK(clFlush(downloads));
    CHECK(clReleaseEvent(uploaded));
    CHECK(clReleaseEvent(computed));
  }

  /* The host must not access the pinned block until here. All the other work comes before some download. */
  CHECK(clFinish(downloads));
  size_t wrong = 0;
  for (cl_uint i = 0; i < COUNT; i++) wrong += pinned[i] != i * i;

  CHECK(clEnqueueUnmapMemObject(uploads, staging, pinned, 0, NULL, NULL));
  CHECK(clFinish(uploads));
  CHECK(clReleaseMemObject(staging));
  for (int c = 0; c < CHUNKS; c++) CHECK(clReleaseMemObject(chunks[c]));
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(uploads));
  CHECK(clReleaseCommandQueue(kernels));
  CHECK(clReleaseCommandQueue(downloads));
  CHECK(clReleaseContext(context));
  printf("overlap: %s\n", wrong ? "WRONG RESULTS" : "the results are right");
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
