/* What the programs for the layer's specs share.
 *
 * Each case takes a variant. Variant 0 makes a mistake, and the others are its nearest legal neighbours. A comment at
 * the end of a line gives the finding that `clbuf check` must make there. */
#ifndef CLBUF_SPEC_SETUP_H
#define CLBUF_SPEC_SETUP_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 16384, BYTES = COUNT * sizeof(cl_uint), PAGE = 4096, WRONG = 0 };

#define NO_EVENTS 0, NULL, NULL
#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))
#define MUST(call) EXPECT((call) == CL_SUCCESS)
/* A mistake may give any value, so only the neighbours are held to one. The load is made either way. */
#define EXPECT_VALUE(value, expected) EXPECT((sink = (value)) == (expected) || variant == WRONG)
/* These are macros so that a finding has the line of the case. */
#define BUFFER(flags, host) clCreateBuffer(context, flags, BYTES, host, NULL)
#define FILLED_BUFFER() BUFFER(CL_MEM_COPY_HOST_PTR, sevens)
#define MAP(buffer, flags) clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, BYTES, NO_EVENTS, NULL)
#define UNMAP(buffer, pointer) MUST(clEnqueueUnmapMemObject(queue, buffer, (void *)(pointer), NO_EVENTS))
#define LAUNCH(kernel) MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, NO_EVENTS))
#define BUMP(buffer) LAUNCH(with_buffers(bump, buffer, NULL))
#define MOVE(from, to) LAUNCH(with_buffers(move, from, to))

typedef struct {
  const char *name;
  void (*run)(int variant);
  int neighbours;
} Case;

#define CASE(name, neighbours) {#name, test_##name, neighbours}
#define RUN_CASES(cases) run_cases(cases, sizeof(cases) / sizeof *(cases), argc, argv)

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue, other_queue;
static cl_program program;
static cl_kernel bump, move;
static cl_uint sevens[COUNT];
static volatile cl_uint sink;

static _Noreturn void fail(const char *condition, int line) {
  fprintf(stderr, "line %d: %s does not hold\n", line, condition);
  exit(3);
}

static inline cl_kernel with_buffers(cl_kernel kernel, cl_mem first, cl_mem second) {
  MUST(clSetKernelArg(kernel, 0, sizeof(cl_mem), &first));
  if (second) MUST(clSetKernelArg(kernel, 1, sizeof(cl_mem), &second));
  return kernel;
}

/* The memory is never freed, since a mistaken case may leave the driver using it. */
static inline cl_uint *new_sevens(void) {
  static cl_uint *volatile blocks[256];
  static size_t count;
  EXPECT(count < 256 && (blocks[count] = aligned_alloc(PAGE, BYTES)));
  return memcpy(blocks[count++], sevens, BYTES);
}

static inline cl_uint first_of(cl_mem buffer) {
  cl_uint first = 0;
  MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof first, &first, NO_EVENTS));
  return first;
}

/* On PoCL-Remote, a second queue can overtake the contents of a new buffer unless a first one has used it. */
static inline cl_mem for_two_queues(cl_mem buffer) {
  first_of(buffer);
  return buffer;
}

static inline void release(cl_mem buffer) {
  MUST(clFinish(queue));
  MUST(clFinish(other_queue));
  MUST(clReleaseMemObject(buffer));
}

static inline cl_ulong device_fact(cl_device_info name) {
  cl_ulong value = 0;
  clGetDeviceInfo(device, name, sizeof value, &value, NULL);
  return value;
}

static inline int is_nvidia(void) { return (cl_uint)device_fact(CL_DEVICE_VENDOR_ID) == 0x10DE; }
static inline int is_intel(void) { return (cl_uint)device_fact(CL_DEVICE_VENDOR_ID) == 0x8086; }

static inline void set_up(void) {
  const char *source = "kernel void bump(global uint *x) { x[get_global_id(0)] += 1; }\n"
                       "kernel void move(global const uint *from, global uint *to) {\n"
                       "  to[get_global_id(0)] = from[get_global_id(0)];\n"
                       "}\n"
                       "kernel void peek(global uint *from, global uint *to) { *to = *from; }\n";
  MUST(clGetPlatformIDs(1, &platform, NULL));
  MUST(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  EXPECT(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
  EXPECT(queue = clCreateCommandQueue(context, device, 0, NULL));
  EXPECT(other_queue = clCreateCommandQueue(context, device, 0, NULL));
  EXPECT(program = clCreateProgramWithSource(context, 1, &source, NULL, NULL));
  MUST(clBuildProgram(program, 1, &device, "", NULL, NULL));
  EXPECT((bump = clCreateKernel(program, "bump", NULL)) && (move = clCreateKernel(program, "move", NULL)));
  for (size_t i = 0; i < COUNT; i++) sevens[i] = 7;
}

/* A case that needs what the device lacks prints its name, so that the spec expects no finding from it. */
#define NEEDS(condition)                                                                                               \
  if (!(condition)) return (void)printf("skipped %s\n", __func__)

/* The first argument is "wrong" or "right", and the second may pick one case. */
static inline int run_cases(const Case *cases, size_t count, int argc, char **argv) {
  EXPECT(argc > 1);
  set_up();
  for (const Case *one = cases; one < cases + count; one++) {
    if (argc > 2 && strcmp(argv[2], one->name) != 0) continue;
    if (strcmp(argv[1], "wrong") == 0) one->run(WRONG);
    for (int variant = 1; strcmp(argv[1], "right") == 0 && variant <= one->neighbours; variant++) one->run(variant);
  }
  puts("done");
  return 0;
}

#endif
