/* Prints the resident MiB after 100,000 calls and after a million, of the kinds that a layer keeps records for. */
#include <sys/resource.h>

#include "../../spec/layer/setup.h"

static constexpr int CALLS_IN_FRAME = 10;
static constexpr size_t SMALL = 256;

static void process_frame() {
  cl_mem buffer = clCreateBuffer(context, 0, SMALL, nullptr, nullptr);
  cl_event written, bumped;
  MUST(clEnqueueWriteBuffer(other_queue, buffer, CL_FALSE, 0, SMALL, sevens, 0, nullptr, &written));
  MUST(clFlush(other_queue));
  MUST(clEnqueueNDRangeKernel(queue, with_buffers(bump, buffer, nullptr), 1, nullptr, &(size_t){1}, nullptr, 1,
                              &written, &bumped));
  UNMAP(buffer, clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, SMALL, NO_EVENTS, nullptr));
  MUST(clReleaseEvent(written) | clReleaseEvent(bumped) | clReleaseMemObject(buffer));
}

int main() {
  set_up();
  for (int calls = CALLS_IN_FRAME; calls <= 1000000; calls += CALLS_IN_FRAME) {
    struct rusage usage;
    process_frame();
    if ((calls == 100000 || calls == 1000000) && getrusage(RUSAGE_SELF, &usage) == 0)
      printf("%.1f\n", (double)usage.ru_maxrss / 1024);
  }
  return 0;
}
