/* Keeps the pinned rings of each context, and frees them when the program has released it and its queues. */
#ifndef CLBUF_LAYER_ACCELERATE_CONTEXTS_H
#define CLBUF_LAYER_ACCELERATE_CONTEXTS_H

#include <stdatomic.h>

#include "transfer/strategy.h"

typedef struct {
  cl_context handle;
  size_t references; /* One while the program holds the context, and one for each of its queues. */
  atomic_size_t bytes_unstaged;
  Staging staging;
} AcceleratedContext;

/* Hold the lock. The context may be one that an extension has made. Returns nullptr if there is no memory. */
AcceleratedContext *accelerated_context_ref(cl_context handle);

/* Hold no lock. */
void accelerated_context_unref(cl_context handle);

#endif
