/* `reused_block CORE_COUNT MIB...` prints the median GB/s of blocking transfers that reuse one block, for each size,
 * direction and kind of host memory, back to back and after a pause. */
#include <sched.h>
#include <unistd.h>

#include "../../spec/layer/setup.h"
#include "base/clock.h"

enum { MAX_SAMPLE_COUNT = 21, PAUSE_MILLISECONDS = 10 };

static void limit_affinity(long core_count) {
  cpu_set_t allowed;
  EXPECT(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
  for (int core = CPU_SETSIZE - 1; CPU_COUNT(&allowed) > core_count; core--) CPU_CLR(core, &allowed);
  EXPECT(sched_setaffinity(0, sizeof allowed, &allowed) == 0);
}

static int compare_doubles(const void *left, const void *right) {
  return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

static double measure_rate(cl_mem buffer, char *block, size_t size, bool is_upload, unsigned pause_milliseconds) {
  double seconds[MAX_SAMPLE_COUNT];
  size_t sample_count = size < 100 << 20 ? MAX_SAMPLE_COUNT : 3;
  for (size_t i = 0; i < sample_count; i++) {
    if (pause_milliseconds) usleep(pause_milliseconds * 1000);
    double start_time = get_monotonic_seconds();
    MUST(is_upload ? clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, block, NO_EVENTS)
                   : clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, block, NO_EVENTS));
    MUST(clFinish(queue));
    seconds[i] = get_monotonic_seconds() - start_time;
  }
  qsort(seconds, sample_count, sizeof *seconds, compare_doubles);
  return (double)size / seconds[sample_count / 2] / 1e9;
}

static void print_rates(const char *memory_kind, cl_mem buffer, char *block, size_t size) {
  for (unsigned pause_milliseconds = 0; pause_milliseconds <= PAUSE_MILLISECONDS;
       pause_milliseconds += PAUSE_MILLISECONDS) {
    for (int is_upload = 1; is_upload >= 0; is_upload--) {
      memset(block, is_upload, size);
      printf("%s: %zu MiB %s, %u ms\t%g\n", memory_kind, size >> 20, is_upload ? "up" : "down", pause_milliseconds,
             measure_rate(buffer, block, size, is_upload, pause_milliseconds));
      EXPECT(block[0] == 1 && block[size - 1] == 1);
    }
  }
}

static void measure_size(size_t size) {
  cl_mem buffer = clCreateBuffer(context, 0, size, nullptr, nullptr);
  char *block = malloc(size);
  EXPECT(buffer && block);
  /* This passes the threshold from which `clbuf accelerate` stages. */
  memset(block, 1, size);
  for (size_t total = 0; total < 256 << 20; total += size)
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, block, NO_EVENTS));
  print_rates("pageable", buffer, block, size);

  cl_mem registration = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, size, block, nullptr);
  print_rates("registered", buffer, block, size);
  release(registration);
  free(block);

  cl_mem pinned = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, nullptr, nullptr);
  EXPECT(block = clEnqueueMapBuffer(queue, pinned, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, NO_EVENTS, nullptr));
  print_rates("pinned", buffer, block, size);
  UNMAP(pinned, block);
  release(pinned);
  release(buffer);
}

int main(int argc, char **argv) {
  EXPECT(argc > 2);
  limit_affinity(strtol(argv[1], nullptr, 10));
  set_up();
  for (int i = 2; i < argc; i++) measure_size(strtoul(argv[i], nullptr, 10) << 20);
  return 0;
}
