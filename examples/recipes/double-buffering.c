/* Let the host fill and read one pair of buffers while the device works on the other.
 *
 * Leaving the buffers mapped permanently is undefined: it works on a CPU, and gives stale data on a GPU or a phone. So
 * each pair is unmapped before its kernel and mapped again after it. The maps do not block, and the host waits for one
 * only when it comes back to that pair.
 *
 * Build it with: cc -O2 double-buffering.c -lOpenCL
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 16, SIZE = COUNT * sizeof(cl_uint), FRAMES = 6 };

static const char *SOURCE = "kernel void twice(global const uint *input, global uint *output) {"
                            "  output[get_global_id(0)] = 2 * input[get_global_id(0)];"
                            "}";

#define CHECK(status) check_status(status, __LINE__)

static void check_status(cl_int status, int line) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d at line %d\n", status, line);
  exit(EXIT_FAILURE);
}

/* Returns the first GPU, or else the first device of any kind. */
static cl_device_id select_device(void) {
  cl_platform_id platforms[16];
  cl_uint count = 0;
  CHECK(clGetPlatformIDs(16, platforms, &count));
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  cl_device_id device = NULL;
  for (int t = 0; t < 2; t++)
    for (cl_uint p = 0; p < count && p < 16; p++)
      if (clGetDeviceIDs(platforms[p], types[t], 1, &device, NULL) == CL_SUCCESS) return device;
  CHECK(CL_DEVICE_NOT_FOUND);
  return NULL;
}

typedef struct {
  cl_mem buffer;
  cl_uint *pointer; /* This may be used from the completion of `mapped` until the unmap is enqueued. */
  cl_event mapped;
} Block;

static void start_map(cl_command_queue queue, Block *block, cl_map_flags access) {
  cl_int status;
  block->pointer =
      clEnqueueMapBuffer(queue, block->buffer, CL_FALSE, access, 0, SIZE, 0, NULL, &block->mapped, &status);
  CHECK(status);
}

static void wait_for_map(Block *block) {
  CHECK(clWaitForEvents(1, &block->mapped));
  CHECK(clReleaseEvent(block->mapped));
}

int main(void) {
  cl_int status;
  cl_device_id device = select_device();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CHECK(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_program program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status);
  CHECK(status);
  CHECK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  cl_kernel kernel = clCreateKernel(program, "twice", &status);
  CHECK(status);

  Block inputs[2], outputs[2];
  for (int pair = 0; pair < 2; pair++) {
    inputs[pair].buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR, SIZE, NULL, &status);
    CHECK(status);
    outputs[pair].buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY | CL_MEM_ALLOC_HOST_PTR, SIZE, NULL, &status);
    CHECK(status);
    /* Every byte of an input is overwritten, and this map flag lets the driver skip the download. */
    start_map(queue, &inputs[pair], CL_MAP_WRITE_INVALIDATE_REGION);
  }

  /* Each iteration reads the frame that this pair received two iterations ago, and writes a new one. */
  const size_t count = COUNT;
  size_t wrong = 0;
  for (cl_uint frame = 0; frame < FRAMES + 2; frame++) {
    Block *input = &inputs[frame % 2], *output = &outputs[frame % 2];
    if (frame >= 2) {
      wait_for_map(output);
      for (cl_uint i = 0; i < COUNT; i++) wrong += output->pointer[i] != 2 * (i + frame - 2);
      CHECK(clEnqueueUnmapMemObject(queue, output->buffer, output->pointer, 0, NULL, NULL));
    }
    if (frame >= FRAMES) continue;

    wait_for_map(input);
    for (cl_uint i = 0; i < COUNT; i++) input->pointer[i] = i + frame;
    CHECK(clEnqueueUnmapMemObject(queue, input->buffer, input->pointer, 0, NULL, NULL));

    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &input->buffer));
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &output->buffer));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL));
    start_map(queue, output, CL_MAP_READ);
    if (frame + 2 < FRAMES) start_map(queue, input, CL_MAP_WRITE_INVALIDATE_REGION);
    /* Without a flush, the driver may defer these commands until the host next waits. */
    CHECK(clFlush(queue));
  }

  CHECK(clFinish(queue));
  for (int pair = 0; pair < 2; pair++) {
    CHECK(clReleaseMemObject(inputs[pair].buffer));
    CHECK(clReleaseMemObject(outputs[pair].buffer));
  }
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  printf("double-buffering: %s\n", wrong ? "WRONG RESULTS" : "the results are right");
  return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}
