/* Programs that crash, fork, have many threads, or need a driver to refuse them. Each is run by itself. */
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "setup.h"

/* The driver may crash on this, and the finding must be out by then. */
static void test_launch_with_released_argument(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  with_buffers(bump, buffer, NULL);
  if (variant == 2) clRetainMemObject(buffer);
  if (variant != 1) clReleaseMemObject(buffer);
  cl_int status = clEnqueueTask(queue, bump, NO_EVENTS); /* certain use_after_release */
  if (variant == WRONG) _exit(0);
  MUST(status);
  clReleaseMemObject(buffer);
  clFinish(queue);
}

static void test_crash_after_a_mistake(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  volatile cl_uint *mapped = MAP(buffer, variant == WRONG ? CL_MAP_READ : CL_MAP_WRITE);
  mapped[0] = 1; /* certain write_to_read_map */
  if (variant == WRONG) *(volatile int *)(size_t)sink = 0;
  UNMAP(buffer, mapped);
  release(buffer);
}

static void test_fork_after_a_mistake(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  volatile cl_uint *mapped = MAP(buffer, variant == WRONG ? CL_MAP_READ : CL_MAP_WRITE);
  mapped[0] = 1; /* certain write_to_read_map */
  UNMAP(buffer, mapped);
  cl_uint *block = new_sevens();
  MUST(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, BYTES, block, NO_EVENTS));
  pid_t child = fork();
  /* The child's copy of the block is its own. */
  if (child == 0) _exit(memset(block, 0, BYTES) != block);
  int status = 1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
  release(buffer);
}

/* The second try must end the same mapping as the first, and leave the other open. */
static void test_unmap_again_after_a_refusal(int variant) {
  NEEDS(!is_nvidia());
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, new_sevens());
  void *first = MAP(buffer, CL_MAP_READ), *second = MAP(buffer, CL_MAP_READ);
  cl_event none = NULL;
  if (variant == WRONG)
    clEnqueueUnmapMemObject(queue, buffer, first, 1, &none, NULL); /* possible CL_INVALID_EVENT_WAIT_LIST */
  UNMAP(buffer, first);
  clFinish(queue);
  if (variant != WRONG) UNMAP(buffer, second);
  MUST(clEnqueueFillBuffer(queue, buffer, sevens, 4, 0, BYTES, NO_EVENTS)); /* certain use_while_mapped */
  clFinish(queue);
  if (variant == WRONG) UNMAP(buffer, second);
  release(buffer);
}

enum { THREADS = 4, ROUNDS = 50 };

typedef struct {
  pthread_t thread;
  int variant;
  cl_uint *block;
} Worker;

static void *work(void *data);

static void test_many_threads(int variant) {
  Worker workers[THREADS];
  for (Worker *worker = workers; worker < workers + THREADS; worker++) {
    *worker = (Worker){.variant = variant, .block = new_sevens()};
    EXPECT(pthread_create(&worker->thread, NULL, work, worker) == 0);
  }
  for (Worker *worker = workers; worker < workers + THREADS; worker++) pthread_join(worker->thread, NULL);
}

static void *work(void *data) {
  const Worker *worker = data;
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_kernel kernel = clCreateKernel(program, "bump", NULL);
  cl_mem buffer = FILLED_BUFFER();
  for (cl_uint round = 0; round < ROUNDS; round++) {
    LAUNCH(with_buffers(kernel, buffer, NULL));
    MUST(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, worker->block, NO_EVENTS));
    cl_uint *mapped = MAP(buffer, CL_MAP_READ);
    EXPECT(mapped[1] == 8 + round && worker->block[2000] == 8 + round);
    if (worker->variant == WRONG) mapped[0] = 0; /* certain write_to_read_map */
    UNMAP(buffer, mapped);
  }
  clFinish(queue);
  clReleaseMemObject(buffer);
  clReleaseKernel(kernel);
  clReleaseCommandQueue(queue);
  return NULL;
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(launch_with_released_argument, 2), CASE(crash_after_a_mistake, 1),
                               CASE(fork_after_a_mistake, 1), CASE(unmap_again_after_a_refusal, 1),
                               CASE(many_threads, 1)};
  return RUN_CASES(CASES);
}
