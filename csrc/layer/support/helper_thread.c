#include "layer/support/helper_thread.h"

#include <pthread.h>
#include <signal.h>

#include "layer/support/thread.h"

typedef struct {
  void (*function)(void *argument);
  void *argument;
} Task;

static void *run_task(void *argument) {
  const Task *task = argument;
  this_thread.call_depth = 1;
  task->function(task->argument);
  return nullptr;
}

int run_on_helper_thread(void (*function)(void *argument), void *argument) {
  sigset_t blocked;
  sigfillset(&blocked);
  sigdelset(&blocked, SIGSEGV);
  sigdelset(&blocked, SIGBUS);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 16 * MIB);
  int cancel_state, code = pthread_attr_setsigmask_np(&attributes, &blocked);
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  pthread_t thread;
  Task task = {function, argument};
  if (!code) code = pthread_create(&thread, &attributes, run_task, &task);
  if (!code) pthread_join(thread, nullptr);
  pthread_setcancelstate(cancel_state, nullptr);
  pthread_attr_destroy(&attributes);
  return code;
}
