/* Programs with a mistake that a replay must keep, and programs that cannot be recorded. */
#include "program.h"

#include <signal.h>
#include <sys/mman.h>

static _Alignas(4096) cl_uint a[COUNT], b[COUNT];

/* This is the double buffering of the forum's question, in which all four buffers stay mapped. */
static void test_mapped_for_good(void) {
  cl_kernel twice = build_twice();
  cl_mem inputs[2], outputs[2];
  cl_uint *input[2], *output[2];
  for (int pair = 0; pair < 2; pair++) {
    input[pair] = MAP(inputs[pair] = BUFFER(CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR, NULL), CL_MAP_WRITE);
    output[pair] = MAP(outputs[pair] = BUFFER(CL_MEM_WRITE_ONLY | CL_MEM_ALLOC_HOST_PTR, NULL), CL_MAP_READ);
  }
  count_from(1, input[0]);
  for (cl_uint frame = 1; frame <= 4; frame++) {
    launch(twice, inputs[1 - frame % 2], outputs[1 - frame % 2]);
    count_from(frame + 1, input[frame % 2]);
    OK(clFinish(queue));
    puts(output[1 - frame % 2][0] == 2 * frame ? "right" : "stale");
  }
}

static void test_source_changed_early(void) {
  OK(clEnqueueWriteBuffer(queue, BUFFER(0, NULL), CL_FALSE, 0, SIZE, count_from(1, a), NO_EVENTS));
  a[7] = 0;
}

static void test_map_not_awaited(void) {
  cl_mem x = BUFFER(CL_MEM_ALLOC_HOST_PTR, NULL);
  UNMAP(x, count_from(1, clEnqueueMapBuffer(queue, x, CL_FALSE, CL_MAP_WRITE, 0, SIZE, NO_EVENTS, &status)));
}

static void test_read_map_written(void) {
  cl_mem x = BUFFER(CL_MEM_COPY_HOST_PTR, a);
  UNMAP(x, count_from(1, MAP(x, CL_MAP_READ)));
}

static void test_lent_memory_edited(void) {
  cl_mem x = BUFFER(CL_MEM_USE_HOST_PTR, a);
  count_from(1, a);
  launch(build_twice(), x, BUFFER(0, NULL));
}

static void test_queues_unordered(void) {
  cl_mem x = BUFFER(0, NULL);
  OK(clEnqueueFillBuffer(queue, x, "x", 1, 0, SIZE, NO_EVENTS));
  OK(clEnqueueReadBuffer(clCreateCommandQueue(context, device, 0, &status), x, CL_TRUE, 0, SIZE, a, NO_EVENTS));
}

static void CL_CALLBACK do_nothing(void *block) { (void)block; }

static void test_native_kernel(void) {
  READ(BUFFER(CL_MEM_COPY_HOST_PTR, a), b);
  OK(clEnqueueNativeKernel(queue, do_nothing, a, 4, 0, NULL, NULL, NO_EVENTS));
}

static void test_svm_pointers(void) {
  void **node = clSVMAlloc(context, CL_MEM_READ_WRITE, SIZE, 0);
  OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, node, SIZE, NO_EVENTS));
  node[0] = node + 1;
  OK(clEnqueueSVMUnmap(queue, node, NO_EVENTS));
}

static void test_binary(void) {
  cl_program program;
  size_t size;
  OK(clGetKernelInfo(build_twice(), CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  unsigned char *bytes = malloc(size);
  OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof bytes, &bytes, NULL));
  program = clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&bytes, NULL, &status);
  free(bytes);
  OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  cl_mem y = BUFFER(0, NULL);
  launch(clCreateKernel(program, "twice", &status), BUFFER(CL_MEM_COPY_HOST_PTR, count_from(1, a)), y);
  READ(y, b);
}

static void test_endless(void) {
  for (int i = 0; i <= 20000; i++) OK(clEnqueueMarkerWithWaitList(queue, NO_EVENTS));
}

static void die(int number) {
  (void)number;
  raise(SIGKILL);
}

/* The driver crashes in the second read, whose memory cannot be written. Ending by SIGKILL leaves no core file. */
static void test_killed(void) {
  clCreateUserEvent(context, &status);
  cl_mem x = BUFFER(CL_MEM_COPY_HOST_PTR, a);
  READ(x, b);
  signal(SIGSEGV, die);
  READ(x, mmap(NULL, SIZE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(mapped_for_good),
                               CASE(source_changed_early),
                               CASE(map_not_awaited),
                               CASE(read_map_written),
                               CASE(lent_memory_edited),
                               CASE(queues_unordered),
                               CASE(native_kernel),
                               CASE(svm_pointers),
                               CASE(binary),
                               CASE(endless),
                               CASE(killed),
                               {0}};
  return run_case(CASES, argc > 1 ? argv[1] : NULL);
}
