/* Prints the CPU seconds of a launch at several stack depths: the minimum over ROUND_COUNT rounds. */
#include <time.h>

#include "../../spec/layer/setup.h"

static constexpr int ROUND_COUNT = 9;
static constexpr int CALL_COUNT = 20000;

static double get_thread_seconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

// NOLINTNEXTLINE(misc-no-recursion): the recursion makes the frames.
[[gnu::noinline]] static void launch_at_depth(int depth) {
  if (depth > 1) launch_at_depth(depth - 1);
  else clEnqueueNDRangeKernel(queue, bump, 1, nullptr, &(size_t){1}, nullptr, NO_EVENTS);
  sink = 0; /* Prevents a tail call. */
}

int main(void) {
  static const int DEPTHS[] = {1, 16, 64};
  set_up();
  with_buffers(bump, FILLED_BUFFER(), nullptr);
  for (size_t i = 0; i < sizeof DEPTHS / sizeof *DEPTHS; i++) {
    double min_seconds = 1e9;
    for (int round = 0; round < ROUND_COUNT; round++) {
      double start_seconds = get_thread_seconds();
      for (int call = 0; call < CALL_COUNT; call++) launch_at_depth(DEPTHS[i]);
      double seconds = get_thread_seconds() - start_seconds;
      if (seconds < min_seconds) min_seconds = seconds;
      clFinish(queue);
    }
    printf("launch at depth %d\t%g\n", DEPTHS[i], min_seconds / CALL_COUNT);
  }
  return 0;
}
