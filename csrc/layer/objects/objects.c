#include "layer/objects/objects.h"

#include "layer/diagnostics/finding_table.h"
#include "layer/support/table.h"

static Table objects;

ObjectRecord *find_object(ObjectKind kind, const void *handle) {
  ObjectRecord *object = table_get(&objects, handle);
  return object && object->kind == kind ? object : nullptr;
}

ObjectRecord *add_object(ObjectKind kind, void *handle, SourceLocation creation) {
  ObjectRecord *stale = table_get(&objects, handle), *object = stale ? stale : malloc(sizeof *object);
  if (!object || (!stale && !table_put(&objects, handle, object))) {
    free(object);
    record_unchecked("Some objects, for lack of memory.");
    return nullptr;
  }
  zero_memory(object, sizeof *object);
  object->kind = kind;
  object->handle = handle;
  object->references = 1;
  object->creation = creation;
  return object;
}

void remove_object(const ObjectRecord *object) { table_remove(&objects, object->handle); }

ObjectRecord *get_next_object(size_t *cursor) {
  while (objects.slots && *cursor <= objects.mask) {
    ObjectRecord *object = objects.slots[(*cursor)++].value;
    if (object) return object;
  }
  return nullptr;
}

const char *get_object_kind_name(ObjectKind kind) {
  static const char *const NAMES[] = {
      [OBJECT_NONE] = "object",          [OBJECT_CONTEXT] = "context",    [OBJECT_QUEUE] = "queue",
      [OBJECT_MEMORY] = "memory object", [OBJECT_SVM] = "SVM allocation", [OBJECT_SAMPLER] = "sampler",
      [OBJECT_PROGRAM] = "program",      [OBJECT_KERNEL] = "kernel",      [OBJECT_EVENT] = "event"};
  return NAMES[kind];
}
