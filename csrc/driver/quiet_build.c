#include "driver/quiet_build.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/source_location.h"

/* Closes `capture_descriptor`. */
static void forward_captured_output(int capture_descriptor) {
  FILE *lines = lseek(capture_descriptor, 0, SEEK_SET) == 0 ? fdopen(capture_descriptor, "r") : nullptr;
  char *line = nullptr;
  size_t capacity = 0;
  for (ssize_t length; lines && (length = getline(&line, &capacity, lines)) > 0;)
    if (fnmatch("[1-9]* generated.\n", line, 0) != 0 && write(STDERR_FILENO, line, (size_t)length) < 0) break;
  free(line);
  if (lines) fclose(lines);
  else close(capture_descriptor);
}

typedef struct {
  cl_program program;
  cl_device_id device;
  const char *options;
  cl_int status;
} Build;

static void *run_build(void *argument) {
  Build *build = argument;
  build->status = driver.clBuildProgram(build->program, 1, &build->device, build->options, nullptr, nullptr);
  return nullptr;
}

/* Gives this thread a descriptor table of its own, which has only /dev/null, as the three standard streams. */
static void *run_build_with_private_descriptors(void *argument) {
  if (close_range(0, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0)
    while (fcntl(STDERR_FILENO, F_GETFD) < 0 && open("/dev/null", O_RDWR) >= 0) continue;
  return run_build(argument);
}

/* The thread blocks every signal, so that it takes none of the program's. */
static void build_on_private_thread(Build *build) {
  sigset_t all_signals, saved_signals;
  sigfillset(&all_signals);
  pthread_sigmask(SIG_SETMASK, &all_signals, &saved_signals);
  pthread_t thread;
  bool has_thread = pthread_create(&thread, nullptr, run_build_with_private_descriptors, build) == 0;
  pthread_sigmask(SIG_SETMASK, &saved_signals, nullptr);
  if (has_thread) pthread_join(thread, nullptr);
  else run_build(build);
}

static void build_with_captured_output(Build *build) {
  static atomic_bool is_capturing;
  bool captures = !atomic_exchange(&is_capturing, true);
  int saved_descriptor = captures ? fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1) : -1;
  int capture_descriptor = saved_descriptor >= 0 ? memfd_create("clbuf build", MFD_CLOEXEC) : -1;
  if (capture_descriptor >= 0) dup2(capture_descriptor, STDERR_FILENO);
  run_build(build);
  if (capture_descriptor >= 0) {
    dup2(saved_descriptor, STDERR_FILENO);
    forward_captured_output(capture_descriptor);
  }
  if (saved_descriptor >= 0) close(saved_descriptor);
  if (captures) is_capturing = false;
}

bool can_build_quietly(unsigned driver_kinds) {
  return MESSAGE_LANGUAGE == LANGUAGE_LUA || !(driver_kinds & DRIVER_NVIDIA);
}

cl_int driver_build_quietly(cl_program program, cl_device_id device, unsigned driver_kinds, const char *options) {
  Build build = {.program = program, .device = device, .options = options};
  bool needs_no_descriptors = (driver_kinds & (DRIVER_POCL | DRIVER_OCLGRIND)) && !(driver_kinds & DRIVER_POCL_REMOTE);
  if (MESSAGE_LANGUAGE == LANGUAGE_LUA) build_with_captured_output(&build);
  else if (needs_no_descriptors) build_on_private_thread(&build);
  else run_build(&build);
  return build.status;
}
