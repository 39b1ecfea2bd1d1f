/* The most recent handles whose last reference the program has released. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_OBJECTS_RELEASED_HANDLES_H
#define CLBUF_LAYER_OBJECTS_RELEASED_HANDLES_H

#include "layer/objects/objects.h"

typedef struct {
  const void *handle;
  ObjectKind kind;
  SourceLocation creation, release;
} ReleasedHandle;

/* Returns nullptr unless `handle` is a released object of this `kind`. */
const ReleasedHandle *find_released_handle(ObjectKind kind, const void *handle);

void add_released_handle(const ObjectRecord *object, SourceLocation release);
void remove_released_handle(const void *handle);
void remove_released_handles(ObjectKind kind);

#endif
