/* Errors whose stacks spec/stacks_spec.lua checks. A comment at the end of a line is a label for that line. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "setup.h"

static cl_mem buffer;

static inline __attribute__((always_inline)) void fill_out_of_range(void) {
  sink = (cl_uint)clEnqueueFillBuffer(queue, buffer, sevens, 4, BYTES, 4, NO_EVENTS); /* inlined */
}

__attribute__((noinline)) static void call_wrapper(size_t scratch_size) {
  volatile char scratch[scratch_size];
  scratch[0] = 0;
  fill_out_of_range(); /* wrapper */
  sink = (cl_uint)scratch[0];
}

/* The frame's size varies, and both callers have the same depth. */
static void test_call_from_two_lines(int) {
  buffer = FILLED_BUFFER();
  for (size_t i = 0; i < 100; i++) {
    call_wrapper(1 + i % 7 * 16);                  /* first caller */
    if (i % 2) call_wrapper(1 + (i + 3) % 7 * 16); /* second caller */
  }
}

static void *run_thread(void *) {
  call_wrapper(1); /* thread */
  return NULL;
}

static void test_call_on_small_stack(int) {
  buffer = FILLED_BUFFER();
  pthread_attr_t attributes;
  pthread_t thread;
  size_t size = (size_t)sysconf(_SC_THREAD_STACK_MIN);
  EXPECT(!pthread_attr_init(&attributes) && !pthread_attr_setstacksize(&attributes, size > 20480 ? size : 20480));
  EXPECT(!pthread_create(&thread, &attributes, run_thread, NULL) && !pthread_join(thread, NULL));
}

static void fail_on_signal(int) { _exit(4); }

static void test_check_process_state(int) {
  buffer = FILLED_BUFFER();
  signal(SIGCHLD, fail_on_signal);
  int free_descriptor = dup(0);
  close(free_descriptor);
  call_wrapper(1);
  EXPECT(dup(0) == free_descriptor);
}

/* Each plugin replaces the previous one, usually at the same address. */
static void test_call_from_plugins(int) {
  static const char *const PATHS[] = {"./first.so", "./other.so", "./first.so"};
  buffer = FILLED_BUFFER();
  EXPECT(chdir(getenv("PLUGIN_DIRECTORY") ?: ".") == 0);
  for (volatile size_t i = 0; i < 3; i++) {
    void *plugin = dlopen(PATHS[i], RTLD_NOW);
    EXPECT(plugin);
    ((void (*)(void (*)(size_t)))dlsym(plugin, "run_plugin"))(call_wrapper);
    dlclose(plugin);
  }
}

/* Standard input has a line only after the spec has seen the finding. */
static void test_wait_for_input(int) {
  buffer = FILLED_BUFFER();
  call_wrapper(1);
  EXPECT(getchar() == 'x');
}

int main(int argc, char **argv) {
  static const Case CASES[] = {CASE(call_from_two_lines, 0), CASE(call_on_small_stack, 0), CASE(check_process_state, 0),
                               CASE(call_from_plugins, 0), CASE(wait_for_input, 0)};
  return RUN_CASES(CASES);
}
