/* Programs that a guard or a wait could harm, and mistakes that must be named in spite of that. */
#include <alloca.h>
#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "setup.h"

static void test_read_late_row_too_soon(int variant) {
  enum { ROWS = 64 };
  /* PoCL-Remote ignores the pitch; see host_rectangle_by_rows in docs/drivers.md. */
  NEEDS(!getenv("POCL_REMOTE0_PARAMETERS"));
  cl_mem buffer = clCreateBuffer(context, 0, ROWS * PAGE, NULL, NULL);
  volatile cl_uint *rows = aligned_alloc(PAGE, 2 * ROWS * PAGE);
  size_t origin[3] = {0}, region[3] = {PAGE, ROWS, 1};
  MUST(clEnqueueFillBuffer(queue, buffer, sevens, 4, 0, ROWS * PAGE, NO_EVENTS));
  MUST(clEnqueueReadBufferRect(queue, buffer, 0, origin, origin, region, 0, 0, 2 * PAGE, 0, (void *)rows, NO_EVENTS));
  rows[PAGE / 4] = 1;
  if (variant != WRONG) clFinish(queue);
  EXPECT_VALUE(rows[(ROWS - 1) * PAGE / 2], 7); /* certain transfer_pending */
  release(buffer);
  EXPECT(rows[0] == 7 && rows[PAGE / 4] == 1);
  free((void *)rows);
}

static void test_write_through_host_pointer_read_map(int variant) {
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, new_sevens());
  cl_uint *mapped = MAP(buffer, variant == WRONG ? CL_MAP_READ : CL_MAP_WRITE);
  mapped[9] = 1;
  UNMAP(buffer, mapped); /* certain write_to_read_map */
  release(buffer);
}

static void exit_on_signal(int) { _exit(70); }

static void test_store_under_a_late_handler(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  UNMAP(buffer, MAP(buffer, CL_MAP_READ));
  signal(SIGSEGV, exit_on_signal);
  volatile cl_uint *mapped = MAP(buffer, variant == WRONG ? CL_MAP_READ : CL_MAP_WRITE);
  mapped[0] = 1; /* certain write_to_read_map */
  UNMAP(buffer, mapped);
  release(buffer);
}

/* The rest are legal in every variant. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void CL_CALLBACK lock_mutex(cl_event, cl_int, void *) {
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
}

static void test_enqueue_under_a_callback_mutex(int) {
  cl_mem buffer = FILLED_BUFFER();
  cl_uint *block = new_sevens();
  cl_event user_event = clCreateUserEvent(context, NULL), event;
  MUST(clEnqueueMarkerWithWaitList(queue, 1, &user_event, NULL));
  for (int i = 0; i < 50; i++) BUMP(buffer);
  MUST(clEnqueueTask(queue, bump, 0, NULL, &event));
  MUST(clSetEventCallback(event, CL_COMPLETE, lock_mutex, NULL));
  MUST(clSetUserEventStatus(user_event, CL_COMPLETE));
  pthread_mutex_lock(&mutex);
  MUST(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, block, NO_EVENTS));
  void *mapped = clEnqueueMapBuffer(queue, buffer, CL_FALSE, CL_MAP_READ, 0, BYTES, NO_EVENTS, NULL);
  pthread_mutex_unlock(&mutex);
  UNMAP(buffer, mapped);
  release(buffer);
  EXPECT(block[1] == 57);
  clReleaseEvent(event);
  clReleaseEvent(user_event);
}

static void test_store_before_a_blocked_unmap(int) {
  cl_mem buffer = FILLED_BUFFER();
  cl_event user_event = clCreateUserEvent(context, NULL);
  cl_uint *mapped = MAP(buffer, CL_MAP_WRITE);
  MUST(clEnqueueUnmapMemObject(queue, buffer, mapped, 1, &user_event, NULL));
  mapped[0] = 42;
  MUST(clSetUserEventStatus(user_event, CL_COMPLETE));
  EXPECT(first_of(buffer) == 42);
  clReleaseEvent(user_event);
  release(buffer);
}

/* Intel's runtime returns from a small blocking write before its predecessors are complete. */
static void test_synchronize_by_a_blocking_write(int) {
  cl_uint *host = new_sevens(), *block = new_sevens();
  cl_mem buffer = BUFFER(CL_MEM_USE_HOST_PTR, host), other = FILLED_BUFFER();
  for (int i = 0; i < 50; i++) BUMP(buffer);
  MUST(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, block, NO_EVENTS));
  MUST(clEnqueueWriteBuffer(queue, other, CL_TRUE, 0, 4, sevens, NO_EVENTS));
  EXPECT(block[1] == 57 && first_of(buffer) == 57);
  release(buffer);
  release(other);
}

static size_t count_descriptors(void) {
  DIR *directory = opendir("/proc/self/fd");
  size_t count = 0;
  EXPECT(directory);
  while (readdir(directory)) count++;
  closedir(directory);
  return count;
}

static void test_keep_descriptor_count(int) {
  cl_mem buffer = FILLED_BUFFER();
  cl_uint value = first_of(buffer);
  size_t count = count_descriptors();
  MUST(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof value, &value, NO_EVENTS));
  EXPECT(count_descriptors() == count);
  release(buffer);
}

/* The cases from here on crash, after a map that puts the layer's handler in front of the program's. */
static struct sigaction prior_action;

static void print_crash(int) { EXPECT(write(1, "crash\n", 6) == 6); }

static void restore_and_raise(int number) {
  print_crash(number);
  sigaction(number, &prior_action, NULL);
  raise(number);
}

static void install_handler_between_maps(void (*handler)(int), int flags) {
  cl_mem buffer = FILLED_BUFFER();
  setrlimit(RLIMIT_CORE, &(struct rlimit){});
  signal(SIGSEGV, SIG_DFL);
  UNMAP(buffer, MAP(buffer, CL_MAP_READ));
  sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, &prior_action);
  UNMAP(buffer, MAP(buffer, CL_MAP_READ));
  release(buffer);
}

static void store_to_constant(void) {
  static const char CONSTANT[] = "constant";
  *(volatile char *)(CONSTANT + sink) = 0;
}

static void test_crash_with_default_action(int) {
  install_handler_between_maps(SIG_DFL, 0);
  store_to_constant();
}

static void test_crash_with_one_shot_handler(int) {
  install_handler_between_maps(print_crash, SA_RESETHAND);
  store_to_constant();
}

/* Python's faulthandler does this. */
static void test_crash_with_chaining_handler(int) {
  install_handler_between_maps(restore_and_raise, SA_NODEFER);
  store_to_constant();
}

static void test_crash_by_stack_overflow(int) {
  static char stack[1 << 16];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  install_handler_between_maps(print_crash, SA_RESETHAND | SA_ONSTACK);
  while (!sink) *(volatile char *)alloca(PAGE / 2 + sink) = 0;
}

static void test_store_in_a_forked_child(int variant) {
  cl_mem buffer = FILLED_BUFFER();
  volatile cl_uint *mapped = MAP(buffer, variant == WRONG ? CL_MAP_READ : CL_MAP_WRITE);
  pid_t child = fork();
  if (child == 0) _exit((int)(mapped[0] = 0));
  int status = 1;
  EXPECT(waitpid(child, &status, 0) == child && status == 0);
  UNMAP(buffer, mapped);
  release(buffer);
}

static void test_synchronize_by_a_profiling_query(int) {
  cl_command_queue profiling_queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
  cl_mem buffer = FILLED_BUFFER();
  cl_uint *block = new_sevens();
  block[COUNT / 2] = 0;
  cl_event event;
  MUST(clEnqueueReadBuffer(profiling_queue, buffer, CL_FALSE, 0, BYTES, block, 0, NULL, &event));
  MUST(clFlush(profiling_queue));
  /* Against the specification, Intel's runtime gives the start of a command that is still running. */
  cl_profiling_info name = is_intel() ? CL_PROFILING_COMMAND_END : CL_PROFILING_COMMAND_START;
  for (cl_ulong time; clGetEventProfilingInfo(event, name, sizeof time, &time, NULL);) usleep(100);
  EXPECT(block[COUNT / 2] == 7);
  clReleaseEvent(event);
  release(buffer);
  clReleaseCommandQueue(profiling_queue);
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(read_late_row_too_soon, 1),          CASE(write_through_host_pointer_read_map, 1),
                               CASE(store_under_a_late_handler, 1),      CASE(enqueue_under_a_callback_mutex, 1),
                               CASE(store_before_a_blocked_unmap, 1),    CASE(keep_descriptor_count, 1),
                               CASE(store_in_a_forked_child, 1),         CASE(synchronize_by_a_blocking_write, 1),
                               CASE(synchronize_by_a_profiling_query, 1)};
  static const Case CRASHES[] = {CASE(crash_with_default_action, 1), CASE(crash_with_one_shot_handler, 1),
                                 CASE(crash_with_chaining_handler, 1), CASE(crash_by_stack_overflow, 1)};
  return argc > 2 && strncmp(argv[2], "crash_", 6) == 0 ? RUN_CASES(CRASHES) : RUN_CASES(CASES);
}
