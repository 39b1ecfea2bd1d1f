/* What the layer knows of the calling thread. */
#ifndef CLBUF_LAYER_SUPPORT_THREAD_H
#define CLBUF_LAYER_SUPPORT_THREAD_H

#include "base/base.h"
#include "model/lock.h"

typedef struct {
  unsigned call_depth; /* While this is above 0, it is the layer or the driver that runs, and not the program. */
  bool holds_lock;
  bool is_in_callback;     /* The driver has called the program back, so nothing may block. */
  struct Request *request; /* The innermost call in progress, or nullptr. */
} ThreadState;

/* A signal handler reads this, so it must be reachable without allocating. */
extern _Thread_local ThreadState this_thread __attribute__((tls_model("initial-exec")));

/* The program's own code is about to run within the driver. Put the result back in this_thread afterwards. */
static inline ThreadState thread_enter_callback(void) {
  ThreadState outer = this_thread;
  this_thread = (ThreadState){.is_in_callback = true};
  return outer;
}

static inline void layer_lock(void) {
  model_lock();
  this_thread.holds_lock = true;
}

static inline void layer_unlock(void) {
  this_thread.holds_lock = false;
  model_unlock();
}

#endif
