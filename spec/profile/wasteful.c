/* Programs for `clbuf profile`. Variant 0 wastes time, and a comment at the end of a line names the waste there. The
 * other variants are the cures. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../layer/setup.h"

enum { LARGE = 4 << 20, FRAMES = 12, PIECES = 200 };

static cl_mem new_buffer(cl_mem_flags flags) { return clCreateBuffer(context, flags, LARGE, NULL, NULL); }

static void *map_large(cl_mem buffer, cl_map_flags flags) {
  return clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, LARGE, NO_EVENTS, NULL);
}

static void test_pageable(int variant) {
  static char ordinary[LARGE];
  cl_mem buffer = new_buffer(0), staging = new_buffer(CL_MEM_ALLOC_HOST_PTR);
  char *pinned = map_large(staging, CL_MAP_WRITE), *host = memset(variant == WRONG ? ordinary : pinned, 1, LARGE);
  for (int frame = 0; frame < FRAMES; frame++) {
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, LARGE, host, NO_EVENTS)); // pageable_transfer
    MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, LARGE, host, NO_EVENTS));  // pageable_transfer
  }
  UNMAP(staging, pinned);
  release(staging);
  release(buffer);
}

/* One small write before each kernel cannot be gathered. */
static void test_tiny(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  for (size_t i = 0; i < PIECES; i++) {
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 64 * i, 64, sevens, NO_EVENTS)); // tiny_transfers
    if (variant != WRONG) BUMP(buffer);
  }
  release(buffer);
}

static void test_write_map(int variant) {
  const cl_map_flags FLAGS[] = {CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION, CL_MAP_READ | CL_MAP_WRITE};
  cl_mem buffer = FILLED_BUFFER();
  for (int frame = 0; frame < 4; frame++) {
    void *mapped = MAP(buffer, FLAGS[variant]); // write_map_downloads
    UNMAP(buffer, memcpy(mapped, sevens, BYTES));
    BUMP(buffer);
  }
  release(buffer);
}

/* Buffers that all live at once are no waste. */
static void test_anew(int variant) {
  cl_mem buffers[FRAMES];
  for (int frame = 0; frame < FRAMES; frame++) {
    buffers[frame] = FILLED_BUFFER(); // buffer_made_anew
    BUMP(buffers[frame]);
    if (variant == WRONG) MUST(clReleaseMemObject(buffers[frame]));
  }
  MUST(clFinish(queue));
  for (int frame = 0; variant != WRONG && frame < FRAMES; frame++) MUST(clReleaseMemObject(buffers[frame]));
}

/* The cure gives the device the next frame before it waits for this one. */
static void test_idle(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  cl_uint first;
  for (int frame = 0; frame < FRAMES; frame++) {
    cl_event read;
    BUMP(buffer);
    MUST(clEnqueueReadBuffer(queue, buffer, variant == WRONG, 0, sizeof first, &first, 0, NULL, &read)); // host_idle
    if (variant != WRONG) BUMP(buffer);
    MUST(clWaitForEvents(1, &read));
    MUST(clReleaseEvent(read));
    usleep(2000);
  }
  release(buffer);
}

static void show_queue(cl_command_queue shown, cl_mem buffer) {
  cl_queue_properties flags = 0, list[8] = {0};
  size_t size = 0;
  MUST(clGetCommandQueueInfo(shown, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
  cl_int listed = clGetCommandQueueInfo(shown, CL_QUEUE_PROPERTIES_ARRAY, sizeof list, list, &size);
  cl_event event;
  cl_ulong time;
  MUST(clEnqueueWriteBuffer(shown, buffer, CL_TRUE, 0, BYTES, sevens, 0, NULL, &event));
  MUST(clFinish(shown));
  MUST(clReleaseCommandQueue(shown));
  cl_int timed = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
  MUST(clReleaseEvent(event));
  printf("%d %d %zu %d %d %d\n", (int)flags, listed, size, (int)list[0], (int)list[1], timed);
}

static void show_queues(void) {
  const cl_queue_properties LISTS[][3] = {{0}, {CL_QUEUE_PROPERTIES}, {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE}};
  cl_mem buffer = FILLED_BUFFER();
  char version[256];
  show_queue(clCreateCommandQueue(context, device, 0, NULL), buffer);
  show_queue(clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL), buffer);
  MUST(clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL));
  for (int i = 0; !strstr(version, "OpenCL 1.") && i <= 3; i++)
    show_queue(clCreateCommandQueueWithProperties(context, device, i < 3 ? LISTS[i] : NULL, NULL), buffer);
  release(buffer);
}

static void crash_after_fork(void) {
  cl_mem buffer = FILLED_BUFFER();
  for (int i = 0; i < 5; i++) first_of(buffer);
  pid_t child = fork();
  if (child == 0) exit(0);
  waitpid(child, NULL, 0);
  for (int i = 0; i < 2; i++) first_of(buffer);
  raise(SIGKILL);
}

static void write_unequal_sizes(void) {
  static char host[LARGE];
  cl_mem buffer = new_buffer(0);
  for (size_t i = 0; i < 4; i++)
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, (i % 2 ? 3 : 1) << 20, host, NO_EVENTS));
  release(buffer);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(pageable, 1), CASE(tiny, 1), CASE(write_map, 2), CASE(anew, 1), CASE(idle, 1)};
  if (argc > 1 && strcmp(argv[1], "queues") == 0) return set_up(), show_queues(), 0;
  if (argc > 1 && strcmp(argv[1], "crash") == 0) return set_up(), crash_after_fork(), 0;
  if (argc > 1 && strcmp(argv[1], "unequal_sizes") == 0) return set_up(), write_unequal_sizes(), 0;
  return RUN_CASES(CASES);
}
