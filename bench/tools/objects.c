/* Prints the CPU seconds that argv[1] live objects of each kind take to create, use and release. */
#include <time.h>

#include "../../spec/layer/setup.h"

static constexpr size_t SIZE = 4096;

static size_t count;
static cl_mem *buffers;
static void **handles;

static void create_buffers() {
  for (size_t i = 0; i < count; i++) buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, SIZE, sevens, nullptr);
}

static void release_buffers() {
  MUST(clFinish(queue));
  for (size_t i = 0; i < count; i++) MUST(clReleaseMemObject(buffers[i]));
}

static void use_buffers() {
  create_buffers();
  for (size_t i = 0; i < count; i++) MUST(clEnqueueFillBuffer(queue, buffers[i], sevens, 4, 0, SIZE, NO_EVENTS));
  release_buffers();
}

static void use_mappings() {
  create_buffers();
  for (size_t i = 0; i < count; i++) {
    handles[i] = clEnqueueMapBuffer(queue, buffers[i], CL_TRUE, CL_MAP_WRITE, 0, SIZE, NO_EVENTS, nullptr);
    *(char *)handles[i] = 1;
  }
  for (size_t i = 0; i < count; i++) UNMAP(buffers[i], handles[i]);
  release_buffers();
}

static void use_events() {
  for (size_t i = 0; i < count; i++) MUST(clEnqueueMarkerWithWaitList(queue, 0, nullptr, (cl_event *)&handles[i]));
  MUST(clFinish(queue));
  for (size_t i = 0; i < count; i++) MUST(clReleaseEvent(handles[i]));
}

static void use_kernels() {
  for (size_t i = 0; i < count; i++) handles[i] = clCreateKernel(program, "bump", nullptr);
  for (size_t i = count; i-- > 0;) MUST(clReleaseKernel(handles[i]));
}

static void write_rows(cl_mem_flags flags) {
  void *host = flags ? memset(aligned_alloc(PAGE, count * SIZE), 0, count * SIZE) : nullptr;
  cl_mem buffer = clCreateBuffer(context, flags, count * SIZE, host, nullptr);
  for (size_t i = 0; i < count; i++)
    MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, i * SIZE, SIZE / 2, sevens, NO_EVENTS));
  release(buffer);
}

static void write_device_rows() { write_rows(0); }
static void write_host_pointer_rows() { write_rows(CL_MEM_USE_HOST_PTR); }

static void print_cpu_time(const char *name, void (*run)(void)) {
  clock_t start_time = clock();
  run();
  printf("%s\t%g\n", name, (double)(clock() - start_time) / CLOCKS_PER_SEC);
}

int main(int argc, char **argv) {
  EXPECT(argc == 2);
  count = strtoul(argv[1], nullptr, 10);
  EXPECT((buffers = (cl_mem *)calloc(count, sizeof(cl_mem))) && (handles = (void **)calloc(count, sizeof(void *))));
  set_up();
  print_cpu_time("buffers", use_buffers);
  print_cpu_time("events", use_events);
  print_cpu_time("kernels", use_kernels);
  print_cpu_time("open mappings", use_mappings);
  print_cpu_time("rows of a buffer", write_device_rows);
  print_cpu_time("rows under use_host_ptr", write_host_pointer_rows);
  return 0;
}
