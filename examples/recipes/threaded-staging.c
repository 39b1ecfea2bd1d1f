/* Upload a large pageable array near the speed of the link, in chunks that several threads copy.
 *
 * Given memory that is not pinned, a GPU's driver copies it to a pinned block on one thread, and that copy is slower
 * than the link. Here several threads share the copy, into two pinned slots: one is filled while the other is sent.
 * Use this for data that you cannot produce in pinned memory. It gains nothing where the device shares host memory.
 *
 * Build it with: cc -O2 -pthread threaded-staging.c -lOpenCL
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier): this asks for barriers. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { THREADS = 4, CHUNKS = 4, CHUNK_SIZE = 4 << 20, SIZE = CHUNKS * CHUNK_SIZE };

static const char *SOURCE = "kernel void count_wrong(global const uint4 *x, global uint *wrong) {"
                            "  uint i = get_global_id(0);"
                            "  if (any(x[i] != 4 * i + (uint4)(0, 1, 2, 3))) atomic_inc(wrong);"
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

typedef struct {
  pthread_t thread;
  pthread_barrier_t *barrier;
  const char *source;
  char *slots;
  size_t offset; /* The start of the thread's partition in each chunk. */
} Copier;

static void *copy_partitions(void *argument) {
  const Copier *copier = argument;
  for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
    pthread_barrier_wait(copier->barrier); /* The slot is free. */
    memcpy(copier->slots + chunk % 2 * CHUNK_SIZE + copier->offset,
           copier->source + chunk * CHUNK_SIZE + copier->offset, CHUNK_SIZE / THREADS);
    pthread_barrier_wait(copier->barrier); /* The slot is full. */
  }
  return NULL;
}

/* Only the calling thread uses OpenCL. The others just copy. */
static void upload_chunks(cl_command_queue queue, cl_mem buffer, const void *source, char *slots) {
  pthread_barrier_t barrier;
  if (pthread_barrier_init(&barrier, NULL, THREADS + 1) != 0) CHECK(CL_OUT_OF_HOST_MEMORY);
  Copier copiers[THREADS];
  for (size_t t = 0; t < THREADS; t++) {
    copiers[t] = (Copier){.barrier = &barrier, .source = source, .slots = slots, .offset = t * (CHUNK_SIZE / THREADS)};
    if (pthread_create(&copiers[t].thread, NULL, copy_partitions, &copiers[t]) != 0) CHECK(CL_OUT_OF_HOST_MEMORY);
  }

  cl_event sent[CHUNKS];
  for (size_t chunk = 0; chunk < CHUNKS; chunk++) {
    /* A slot may be filled again only once the write that reads it is complete. */
    if (chunk >= 2) CHECK(clWaitForEvents(1, &sent[chunk - 2]));
    pthread_barrier_wait(&barrier); /* The slot is free. */
    pthread_barrier_wait(&barrier); /* The slot is full. */
    CHECK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, chunk * CHUNK_SIZE, CHUNK_SIZE, slots + chunk % 2 * CHUNK_SIZE,
                               0, NULL, &sent[chunk]));
    CHECK(clFlush(queue));
  }

  CHECK(clWaitForEvents(CHUNKS, sent));
  for (size_t chunk = 0; chunk < CHUNKS; chunk++) CHECK(clReleaseEvent(sent[chunk]));
  for (size_t t = 0; t < THREADS; t++) pthread_join(copiers[t].thread, NULL);
  pthread_barrier_destroy(&barrier);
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
  cl_kernel kernel = clCreateKernel(program, "count_wrong", &status);
  CHECK(status);

  /* The slots are the mapping of a CL_MEM_ALLOC_HOST_PTR buffer. Pinning is slow, so keep them for all uploads. */
  cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, 2 * CHUNK_SIZE, NULL, &status);
  CHECK(status);
  char *slots = clEnqueueMapBuffer(queue, staging, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, 2 * CHUNK_SIZE, 0, NULL,
                                   NULL, &status);
  CHECK(status);

  cl_uint *array = malloc(SIZE);
  if (!array) CHECK(CL_OUT_OF_HOST_MEMORY);
  for (cl_uint i = 0; i < SIZE / sizeof *array; i++) array[i] = i;
  cl_mem data = clCreateBuffer(context, CL_MEM_READ_ONLY, SIZE, NULL, &status);
  CHECK(status);
  upload_chunks(queue, data, array, slots);
  free(array);

  /* A kernel checks that every element arrived. */
  cl_uint wrong = 0;
  cl_mem counter = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof wrong, &wrong, &status);
  CHECK(status);
  const size_t vectors = SIZE / sizeof(cl_uint4);
  CHECK(clSetKernelArg(kernel, 0, sizeof data, &data));
  CHECK(clSetKernelArg(kernel, 1, sizeof counter, &counter));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &vectors, NULL, 0, NULL, NULL));
  CHECK(clEnqueueReadBuffer(queue, counter, CL_TRUE, 0, sizeof wrong, &wrong, 0, NULL, NULL));

  CHECK(clEnqueueUnmapMemObject(queue, staging, slots, 0, NULL, NULL));
  CHECK(clFinish(queue));
  CHECK(clReleaseMemObject(staging));
  CHECK(clReleaseMemObject(data));
  CHECK(clReleaseMemObject(counter));
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  printf("threaded-staging: %s\n", wrong ? "WRONG RESULTS" : "the results are right");
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
