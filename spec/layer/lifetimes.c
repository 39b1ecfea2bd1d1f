/* Cases about the lifetimes of objects, host arrays and contents. Run each mistake alone, since it may crash. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "setup.h"

static void test_double_release(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  if (variant != WRONG) MUST(clRetainMemObject(buffer));
  MUST(clReleaseMemObject(buffer));
  clReleaseMemObject(buffer); /* certain use_after_release */
}

static void test_released_event_in_wait_list(int variant) {
  cl_event event;
  MUST(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
  MUST(clFinish(queue));
  if (variant == WRONG) MUST(clReleaseEvent(event));
  clEnqueueMarkerWithWaitList(queue, 1, &event, NULL); /* certain use_after_release */
  if (variant == WRONG) _exit(0);
  MUST(clReleaseEvent(event));
}

static void test_released_argument(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  if (variant == WRONG) MUST(clReleaseMemObject(buffer));
  clSetKernelArg(bump, 0, sizeof(cl_mem), &buffer); /* certain use_after_release */
  if (variant != WRONG) release(buffer);
}

/* The kernel keeps its program alive, and a query returns a valid handle, before or after the release. */
static void test_handle_from_query(int variant) {
  const char *source = "kernel void empty(global int *x) {}";
  cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  MUST(clBuildProgram(built, 0, NULL, NULL, NULL, NULL));
  cl_kernel kernel = clCreateKernel(built, "empty", NULL);
  if (variant == 1) MUST(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &built, NULL));
  MUST(clReleaseProgram(built));
  if (variant == 2) MUST(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), &built, NULL));
  clGetProgramInfo(built, CL_PROGRAM_NUM_DEVICES, sizeof(cl_uint), &(cl_uint){0}, NULL); /* certain use_after_release */
  MUST(clReleaseKernel(kernel));
}

static void test_reused_addresses(int variant) {
  for (int i = 0; variant != WRONG && i < 100; i++) {
    cl_mem buffer = FILLED_BUFFER();
    cl_event event;
    MUST(clEnqueueFillBuffer(queue, buffer, sevens, 4, 0, 4, 0, NULL, &event));
    MUST(clWaitForEvents(1, &event));
    MUST(clReleaseEvent(event));
    release(buffer);
  }
}

/* The rows of a rectangle may skip an unmapped page. */
static void test_unmapped_page(int variant) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE), origin[3] = {0}, region[3] = {16, 2, 1};
  cl_mem buffer = clCreateBuffer(context, 0, 3 * page, NULL, NULL);
  char *host = mmap(NULL, 3 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  EXPECT(munmap(host + page, page) == 0);
  /* A driver with separate memory may read the gaps too. */
  if (variant == 2 && device_fact(CL_DEVICE_HOST_UNIFIED_MEMORY))
    MUST(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, origin, region, 0, 0, 2 * page, 0, host, NO_EVENTS));
  size_t size = page + (variant == WRONG);
  clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, host, NO_EVENTS); /* certain out_of_range */
  release(buffer);
}

static void test_poisoned_bytes(int variant) {
  char *host = calloc(variant == WRONG ? BYTES - 4 : BYTES, 1);
  cl_mem buffer = BUFFER(0, NULL);
  clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, NO_EVENTS); /* certain out_of_range */
  release(buffer);
  free(host);
}

static void test_scalar_size(int variant) {
  const char *source = "kernel void scale(global float *x, float factor) { *x *= factor; }";
  cl_program built = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  MUST(clBuildProgram(built, 0, NULL, "-DUNUSED", NULL, NULL));
  cl_kernel kernel = clCreateKernel(built, "scale", NULL);
  clSetKernelArg(kernel, 1, variant == WRONG ? 8 : 4, sevens); /* certain CL_INVALID_ARG_SIZE */
  MUST(clReleaseKernel(kernel));
  MUST(clReleaseProgram(built));
}

static void test_partly_written(int variant) {
  cl_mem buffer = BUFFER(0, NULL);
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, COUNT, sevens, NO_EVENTS));
  if (variant == 1) MUST(clEnqueueFillBuffer(queue, buffer, sevens, 4, COUNT, BYTES - COUNT, NO_EVENTS));
  if (variant == 2) {
    cl_mem source = FILLED_BUFFER();
    MOVE(source, buffer);
    release(source);
  }
  if (variant == 3) UNMAP(buffer, MAP(buffer, CL_MAP_READ | CL_MAP_WRITE));
  EXPECT(first_of(buffer) >= 7);
  void *host = new_sevens();
  MUST(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, host, NO_EVENTS)); /* possible uninitialized_read */

  void *mapped = MAP(buffer, CL_MAP_READ); /* possible uninitialized_read */
  UNMAP(buffer, mapped);
  release(buffer);
}

/* $EXIT selects how the mistaken variant ends. The other leaks one object too few for a finding. */
static void test_leaked_objects(int variant) {
  for (volatile int i = 0; i < (variant == WRONG ? 10 : 9); i++) {
    cl_event event;
    EXPECT(BUFFER(0, NULL));                                   /* possible leak */
    MUST(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event)); /* possible leak */
    EXPECT(clCreateKernel(program, "bump", NULL));             /* possible leak */
  }
  MUST(clFinish(queue));
  const char *mode = getenv("EXIT");
  if (mode && strcmp(mode, "_exit") == 0) _exit(0);
  if (mode && strcmp(mode, "signal") == 0) raise(SIGKILL);
}

/* The objects that a child inherits are no leak of the child. */
static void test_objects_in_forked_child(int variant) {
  if (variant == WRONG) return;
  cl_mem buffers[20];
  for (int i = 0; i < 20; i++) buffers[i] = BUFFER(0, NULL);
  pid_t child = fork();
  if (child == 0) _exit(0);
  EXPECT(waitpid(child, NULL, 0) == child);
  for (int i = 0; i < 20; i++) release(buffers[i]);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {
      CASE(double_release, 1),          CASE(released_event_in_wait_list, 1),
      CASE(released_argument, 1),       CASE(handle_from_query, 2),
      CASE(reused_addresses, 1),        CASE(unmapped_page, 2),
      CASE(poisoned_bytes, 1),          CASE(scalar_size, 1),
      CASE(partly_written, 3),          CASE(leaked_objects, 1),
      CASE(objects_in_forked_child, 1),
  };
  return RUN_CASES(CASES);
}
