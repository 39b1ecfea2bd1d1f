/* The memory behind views. All slices of a view share one backing, and so its lifetime. */
#ifndef CLBUF_OBJECTS_BACKING_H
#define CLBUF_OBJECTS_BACKING_H

#include "model/memory.h"
#include "module/objects/context.h"
#include "module/objects/overwrite_log.h"

typedef enum { BACKING_HOST, BACKING_FILE, BACKING_PINNED, BACKING_SVM, BACKING_MAPPING } BackingKind;

typedef struct {
  Object object;
  BackingKind kind;
  Memory *memory;
  SourceLocation ended;         /* Where it was closed. `file` is null for a mapping that was closed with its buffer. */
  cl_image_format image_format; /* This is zeroed unless the memory holds the pixels of an image. */
  OverwriteLog overwrites;
} Backing;

#endif
