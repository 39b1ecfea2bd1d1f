/* Prints the seconds per call for each kind of call: the median of ROUNDS rounds of argv[1] calls. */
#include "../../spec/layer/setup.h"
#include "base/clock.h"

static constexpr int ROUNDS = 9;
static constexpr size_t SMALL = 4096;

static cl_mem buffer;

static void write_small() { clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, SMALL, sevens, NO_EVENTS); }
static void write_blocking() { clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, SMALL, sevens, NO_EVENTS); }
static void write_large() { clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, sevens, NO_EVENTS); }
static void launch_kernel() { clEnqueueNDRangeKernel(queue, bump, 1, nullptr, &(size_t){1}, nullptr, NO_EVENTS); }
static void set_argument() { with_buffers(bump, buffer, nullptr); }
static void finish_queue() { clFinish(queue); }
static void create_and_release() { clReleaseMemObject(BUFFER(0, nullptr)); }

static void map_and_unmap() {
  UNMAP(buffer, clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, SMALL, NO_EVENTS, nullptr));
}

static int compare_doubles(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_call_time(const char *name, void (*step)(void), int calls_in_step, long count) {
  double seconds[ROUNDS];
  for (int round = 0; round < ROUNDS; round++) {
    double start_time = get_monotonic_seconds();
    for (long i = 0; i < count; i++) step();
    clFinish(queue);
    seconds[round] = (get_monotonic_seconds() - start_time) / (double)count / calls_in_step;
  }
  qsort(seconds, ROUNDS, sizeof *seconds, compare_doubles);
  printf("%s\t%g\n", name, seconds[ROUNDS / 2]);
}

int main(int argc, char **argv) {
  EXPECT(argc == 2);
  long count = strtol(argv[1], nullptr, 10);
  set_up();
  buffer = FILLED_BUFFER();
  print_call_time("set an argument", set_argument, 1, count);
  print_call_time("launch", launch_kernel, 1, count);
  print_call_time("write 4 KiB", write_small, 1, count);
  print_call_time("write 4 KiB, blocking", write_blocking, 1, count);
  print_call_time("write 64 KiB", write_large, 1, count);
  print_call_time("map or unmap", map_and_unmap, 2, count);
  print_call_time("finish", finish_queue, 1, count);
  print_call_time("create or release", create_and_release, 2, count);
  return 0;
}
