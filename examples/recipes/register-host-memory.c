/* Pin an array that you allocated yourself, where it lies.
 *
 * On NVIDIA's driver, a CL_MEM_USE_HOST_PTR buffer pins the memory under it. Plain reads and writes of that memory, to
 * any other buffer, then run at the speed of the link. Pinning costs a few transfers, so do it for reused arrays.
 *
 * THE TRAP: the driver keeps the pages, not the address. If they are replaced while the buffer lives, as by free,
 * realloc, munmap or madvise, later transfers at that address move the old bytes and still return CL_SUCCESS.
 *
 * Build it with: cc -O2 register-host-memory.c -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <threads.h>

enum { COUNT = 1 << 17, ROUNDS = 2, PAGE_BYTES = 4096 };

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

/* The driver may call this on any thread, once it no longer uses the array. */
static void CL_CALLBACK mark_unpinned(cl_mem buffer, void *is_unpinned) {
  (void)buffer;
  atomic_store((atomic_bool *)is_unpinned, 1);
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

  /* Any alignment works, but an array that shares a page with another pinned array silently stays pageable. */
  const size_t count = COUNT, size = COUNT * sizeof(cl_uint);
  cl_uint *array = aligned_alloc(PAGE_BYTES, size);
  if (!array) return EXIT_FAILURE;

  /* Creating this buffer is all that it takes. No command names it, so the host may go on using the array. */
  cl_mem registration = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, array, &status);
  CHECK(status);
  static atomic_bool is_unpinned;
  CHECK(clSetMemObjectDestructorCallback(registration, mark_unpinned, &is_unpinned));

  /* The kernel works on an ordinary buffer, which lives on the device. */
  cl_mem data = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &status);
  CHECK(status);
  CHECK(clSetKernelArg(kernel, 0, sizeof data, &data));

  size_t wrong = 0;
  for (cl_uint round = 0; round < ROUNDS; round++) {
    for (cl_uint i = 0; i < COUNT; i++) array[i] = i + round;

    /* A transfer must lie wholly inside the buffer's range. The queue is in order, so only the last command blocks. */
    CHECK(clEnqueueWriteBuffer(queue, data, CL_FALSE, 0, size, array, 0, NULL, NULL));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    CHECK(clEnqueueReadBuffer(queue, data, CL_TRUE, 0, size, array, 0, NULL, NULL));

    for (cl_uint i = 0; i < COUNT; i++) wrong += array[i] != (i + round) * (i + round);
  }

  /* The order matters: finish the transfers, release the buffer, wait until it is destroyed, and only then free. */
  CHECK(clFinish(queue));
  CHECK(clReleaseMemObject(registration));
  while (!atomic_load(&is_unpinned)) thrd_yield();
  free(array);

  CHECK(clReleaseMemObject(data));
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  printf("register-host-memory: %s\n", wrong ? "WRONG RESULTS" : "the results are right");
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
