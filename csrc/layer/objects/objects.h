/* One record for each OpenCL object that the program holds. Hold the lock for all of these. */
#ifndef CLBUF_LAYER_OBJECTS_OBJECTS_H
#define CLBUF_LAYER_OBJECTS_OBJECTS_H

#include "base/source_location.h"

constexpr size_t MAX_TOOLS = 8;

typedef enum {
  OBJECT_NONE,
  OBJECT_CONTEXT,
  OBJECT_QUEUE,
  OBJECT_MEMORY,
  OBJECT_SVM,
  OBJECT_SAMPLER,
  OBJECT_PROGRAM,
  OBJECT_KERNEL,
  OBJECT_EVENT,
} ObjectKind;

typedef struct {
  ObjectKind kind;
  bool is_adopted;   /* The first call seen was a retain, so the program may hold more references than are counted. */
  bool was_queried;  /* A query has returned the handle, which then stays valid while the queried object lives. */
  void *handle;      /* For SVM, the address of the allocation. */
  size_t references; /* The program's own, without the driver's or the layer's. */
  size_t pending_callbacks; /* Each will pass the handle to the program, so the record outlives `references`. */
  SourceLocation creation;
  struct EventRecord *event; /* The model's state of an event, stored here to save a second table. */
  void *slots[MAX_TOOLS];    /* Indexed by Tool.slot, and initially null. */
} ObjectRecord;

/* Returns nullptr if the program holds no object of this `kind` with this `handle`. */
ObjectRecord *find_object(ObjectKind kind, const void *handle);

/* Adds a record with one reference, and replaces a stale one with the same `handle`. Returns nullptr without memory. */
[[nodiscard]] ObjectRecord *add_object(ObjectKind kind, void *handle, SourceLocation creation);

/* Removes the record from the table. The caller frees it. */
void remove_object(const ObjectRecord *object);

/* Iterates over all records. `*cursor` starts at 0, and the result is nullptr after the last. */
ObjectRecord *get_next_object(size_t *cursor);

const char *get_object_kind_name(ObjectKind kind);

#endif
