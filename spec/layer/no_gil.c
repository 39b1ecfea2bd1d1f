/* The library for no_gil.py and no_line.py. */
#include <semaphore.h>

#include "setup.h"

static sem_t has_started, may_call, has_called;

__attribute__((constructor)) static void initialize_semaphores(void) {
  EXPECT(!sem_init(&has_started, 0, 0) && !sem_init(&may_call, 0, 0) && !sem_init(&has_called, 0, 0));
}

// NOLINTBEGIN(misc-use-internal-linkage): Python calls these.
void call_with_handshake(void) {
  set_up();
  sem_post(&has_started);
  sem_wait(&may_call);
  cl_mem buffer = FILLED_BUFFER();
  sink = (cl_uint)clEnqueueFillBuffer(queue, buffer, sevens, 4, BYTES, 4, NO_EVENTS);
  sem_post(&has_called);
}

void call_without_handshake(void) {
  sem_post(&may_call);
  call_with_handshake();
}

void wait_for_worker(void) { sem_wait(&has_started); }

void release_worker_and_wait(void) {
  sem_post(&may_call);
  sem_wait(&has_called);
}
// NOLINTEND(misc-use-internal-linkage)
