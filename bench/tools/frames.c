/* `frames pageable|pinned MIB COUNT` uploads, processes and downloads COUNT frames. Prints the elapsed seconds,
 * including the allocation of host memory. */
#include "../../spec/layer/setup.h"
#include "base/clock.h"

static void *allocate_host_memory(bool is_pinned, size_t size) {
  if (!is_pinned) return memset(malloc(size), 1, size);
  cl_mem staging = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, size, nullptr, nullptr);
  return memset(clEnqueueMapBuffer(queue, staging, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, size, NO_EVENTS, nullptr), 1,
                size);
}

int main(int argc, char **argv) {
  EXPECT(argc == 4);
  bool is_pinned = strcmp(argv[1], "pinned") == 0;
  size_t size = strtoul(argv[2], nullptr, 10) << 20, count = size / sizeof(cl_uint);
  set_up();
  cl_mem buffer = clCreateBuffer(context, 0, size, nullptr, nullptr);
  double start_time = get_monotonic_seconds();
  cl_uint *input = allocate_host_memory(is_pinned, size), *output = allocate_host_memory(is_pinned, size);
  for (long frame = strtol(argv[3], nullptr, 10); frame > 0; frame--) {
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, input, NO_EVENTS));
    MUST(clEnqueueNDRangeKernel(queue, with_buffers(bump, buffer, nullptr), 1, nullptr, &count, nullptr, NO_EVENTS));
    MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, output, NO_EVENTS));
  }
  printf("%g\n", get_monotonic_seconds() - start_time);
  return output[count - 1] != input[count - 1] + 1;
}
