/* What the recorded programs share. Each runs the case that its argument names. */
#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OK(status) check(status, __LINE__)
#define NO_EVENTS 0, NULL, NULL
#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define SET(kernel, index, value) OK(clSetKernelArg(kernel, index, sizeof(__typeof__(value)), &(value)))
#define CASE(name) {#name, test_##name}

enum { COUNT = 1024, SIZE = COUNT * sizeof(cl_uint) };

typedef struct {
  const char *name;
  void (*run)(void);
} Case;

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;

static inline void check(cl_int code, int line) {
  if (code == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d at line %d\n", code, line);
  exit(3);
}

static inline cl_kernel build_with(const char *source, const char *options) {
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  cl_kernel kernel;
  OK(clCreateKernelsInProgram(program, 1, &kernel, NULL));
  return kernel;
}

static inline cl_kernel build_twice(void) {
  return build_with("kernel void twice(global const uint *input, global uint *output) {\n"
                    "  output[get_global_id(0)] = 2 * input[get_global_id(0)];\n}\n",
                    NULL);
}

static inline void launch(cl_kernel kernel, cl_mem input, cl_mem output) {
  SET(kernel, 0, input);
  SET(kernel, 1, output);
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(COUNT), NULL, NO_EVENTS));
}

static inline cl_uint *count_from(cl_uint first, void *memory) {
  cl_uint *numbers = memory;
  for (cl_uint i = 0; i < COUNT; i++) numbers[i] = first + i;
  return numbers;
}

#define BUFFER(flags, host) clCreateBuffer(context, flags, SIZE, host, &status)
#define MAP_PART(buffer, access, ...)                                                                                  \
  clEnqueueMapBuffer(queue, buffer, CL_TRUE, access, __VA_ARGS__, NO_EVENTS, &status)
#define MAP(buffer, access) MAP_PART(buffer, access, 0, SIZE)
#define UNMAP(buffer, pointer) OK(clEnqueueUnmapMemObject(queue, buffer, pointer, NO_EVENTS))
#define READ(buffer, host) OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, host, NO_EVENTS))

static inline int run_case(const Case *cases, const char *name) {
  cl_platform_id platform;
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  queue = clCreateCommandQueue(context, device, 0, &status);
  while (cases->name && !(name && strcmp(cases->name, name) == 0)) cases++;
  if (!cases->name) return 2;
  cases->run();
  OK(clFinish(queue));
  return 0;
}
