#include "module/objects/object.h"

#include <stdio.h>

#include "module/objects/context.h"

void registry_init(Registry *registry) {
  *registry = (Registry){.generation = 1};
  list_init(&registry->contexts);
  list_init(&registry->busy_queues);
  list_init(&registry->queues_by_last_use);
  list_init(&registry->host_pointer_references);
}

void require_memory(bool is_allocated) {
  if (is_allocated) return;
  fputs("clbuf: out of memory for internal records\n", stderr);
  _Exit(1);
}

/* The collector frees records in batches that overflow malloc's own cache, so reusing them makes a command 7% cheaper.
 * Reuse would hide a use after free from ASan, so its builds have no free list. */
#ifdef __SANITIZE_ADDRESS__
constexpr size_t MAX_FREE_LIST_LENGTH = 0;
#else
constexpr size_t MAX_FREE_LIST_LENGTH = 4096;
#endif

[[nodiscard]] static Object *allocate_record(Registry *registry, size_t size_class) {
  if (size_class >= SIZE_CLASS_COUNT || !registry->free_lists[size_class].count)
    return allocate_zeroed(size_class * SIZE_CLASS_STEP);
  return zero_memory(registry->free_lists[size_class].items[--registry->free_lists[size_class].count],
                     size_class * SIZE_CLASS_STEP);
}

static void free_record(Object *object) {
  size_t size_class = object->size_class;
  bool is_reusable =
      size_class < SIZE_CLASS_COUNT && object->registry->free_lists[size_class].count + 1 <= MAX_FREE_LIST_LENGTH;
  if (!is_reusable || !VECTOR_PUSH(object->registry->free_lists[size_class], object)) free(object);
}

void registry_free(Registry *registry) {
  string_set_free(&registry->kernel_checks.printed_warnings);
  for (size_t size_class = 0; size_class < SIZE_CLASS_COUNT; size_class++) {
    for (size_t i = 0; i < registry->free_lists[size_class].count; i++) free(registry->free_lists[size_class].items[i]);
    free(registry->free_lists[size_class].items);
  }
}

void *object_new(size_t size, const ObjectVtable *vtable, Registry *registry, Context *context,
                 SourceLocation location) {
  size_t size_class = (size + SIZE_CLASS_STEP - 1) / SIZE_CLASS_STEP;
  Object *object = allocate_record(registry, size_class);
  require_memory(object);
  *object = (Object){.vtable = vtable,
                     .registry = registry,
                     .context = context,
                     .ref_count = 1,
                     .size_class = (unsigned)size_class,
                     .location = location};
  if (context) {
    object_retain(&context->object);
    if (vtable->owns_context) object_ref(&context->object);
  }
  return object;
}

void object_set_external_size(Object *object, size_t bytes) {
  object->external_size += bytes;
  object->registry->retained_bytes += bytes;
  object->registry->live_bytes += bytes;
}

void object_release(Object *object) {
  if (--object->retain_count) return;
  Context *context = object->context;
  if (object->state == OBJECT_CLOSED) {
    object->retain_count++;
    /* OpenCL leaves a release undefined while a command waits for a user event. */
    if (context && context->awaited_user_events && !object->vtable->is_event) {
      require_memory(VECTOR_PUSH(context->deferred, object));
      return;
    }
    object->state = OBJECT_DESTROYED;
    object->registry->retained_bytes -= object->external_size;
    object->vtable->destroy(object);
    object->retain_count--;
    object->context = nullptr;
    if (context) object_release(&context->object);
  }
  if (object->state == OBJECT_DESTROYED && !object->ref_count) free_record(object);
}

void object_close(Object *object) {
  object_retain(object);
  if (object->state == OBJECT_OPEN) {
    object->state = OBJECT_CLOSED;
    object->registry->live_bytes -= object->external_size;
    if (object->vtable->close) object->vtable->close(object);
    if (object->context && object->vtable->owns_context) object_unref(&object->context->object);
  }
  object_release(object);
}

void object_unref(Object *object) {
  if (--object->ref_count == 0) object_close(object);
}

void context_destroy_deferred(Context *context) {
  size_t awaited = context->awaited_user_events;
  context->awaited_user_events = 0;
  while (context->deferred.count) object_release(context->deferred.items[--context->deferred.count]);
  context->awaited_user_events = awaited;
}
