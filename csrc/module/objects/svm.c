#include "module/objects/svm.h"

typedef struct {
  IntervalNode bytes;
  Svm *target;
} Pointer;

/* The targets are queued, since freeing a long chain of blocks recursively would overflow the stack. */
static void remove_pointers(Svm *svm, Range bytes) {
  Context *context = svm->backing.object.context;
  for (Pointer *pointer; (pointer = (Pointer *)interval_tree_find_next(&svm->pointers, bytes, nullptr));
       free(pointer)) {
    interval_tree_remove(&svm->pointers, &pointer->bytes);
    pointer->target->inbound_pointer_count--;
    require_memory(VECTOR_PUSH(context->released_targets, &pointer->target->backing.object));
  }
}

static void release_unlinked_targets(Context *context) {
  if (context->is_releasing_targets) return;
  context->is_releasing_targets = true;
  while (context->released_targets.count)
    object_release(context->released_targets.items[--context->released_targets.count]);
  context->is_releasing_targets = false;
}

void svm_set_pointer(Svm *svm, Range bytes, Svm *target) {
  remove_pointers(svm, bytes);
  if (target && target != svm) {
    Pointer *pointer = malloc(sizeof *pointer);
    require_memory(pointer);
    pointer->target = target;
    target->inbound_pointer_count++;
    object_retain(&target->backing.object);
    interval_tree_insert(&svm->pointers, &pointer->bytes, bytes);
  }
  release_unlinked_targets(svm->backing.object.context);
}

void svm_follow_pointers(SvmList *list, uint64_t visit_id) {
  for (size_t next = 0; next < list->count; next++)
    for (IntervalNode *node = nullptr;
         (node = interval_tree_find_next(&list->items[next]->pointers, FULL_RANGE, node));) {
      Svm *target = ((Pointer *)node)->target;
      if (target->visit_id == visit_id) continue;
      target->visit_id = visit_id;
      require_memory(VECTOR_PUSH(*list, target));
    }
}

static void remove_unvisited_pointers(Context *context, uint64_t visit_id) {
  FOR_EACH (Svm, svm, &context->svm_blocks, link) {
    if (svm->visit_id != visit_id) remove_pointers(svm, FULL_RANGE);
  }
  release_unlinked_targets(context);
}

void svm_free_cycles(Context *context) {
  uint64_t visit_id = ++context->object.registry->last_serial;
  SvmList reachable = {};
  FOR_EACH (Svm, svm, &context->svm_blocks, link) {
    const Object *object = &svm->backing.object;
    if (object->state != OBJECT_OPEN && object->retain_count == svm->inbound_pointer_count) continue;
    svm->visit_id = visit_id;
    require_memory(VECTOR_PUSH(reachable, svm));
  }
  svm_follow_pointers(&reachable, visit_id);
  free(reachable.items);
  remove_unvisited_pointers(context, visit_id);
}

void svm_clear_all_pointers(Context *context) {
  remove_unvisited_pointers(context, ++context->object.registry->last_serial);
}

static void close_svm(Object *object) { mapping_list_invalidate(&((Svm *)object)->mappings); }

static void destroy_svm(Object *object) {
  Svm *svm = (Svm *)object;
  list_remove(&svm->link);
  driver.clSVMFree(object->context->handle, svm->state.memory.host);
  allocation_state_free(&svm->state.allocation);
  overwrite_log_free(&svm->backing.overwrites);
  remove_pointers(svm, FULL_RANGE);
  release_unlinked_targets(object->context);
}

Svm *svm_new(Context *context, size_t size, cl_svm_mem_flags flags, SourceLocation location) {
  static const ObjectVtable VTABLE = {.close = close_svm, .destroy = destroy_svm, .owns_context = true};
  char *data =
      driver.clSVMAlloc(context->handle, flags & KERNEL_ACCESS_FLAGS ? flags : flags | CL_MEM_READ_WRITE, size, 0);
  if (!data) return nullptr;
  Svm *svm = object_new(sizeof *svm, &VTABLE, context->object.registry, context, location);
  svm->backing.kind = BACKING_SVM;
  svm->backing.memory = &svm->state.memory;
  svm_state_init(&svm->state, context, data, size, flags, location);
  svm->serial = ++context->object.registry->last_serial;
  mapping_list_init(&svm->mappings);
  list_append(&context->svm_blocks, &svm->link);
  /* A tiny block costs more in records than in bytes, and only a collection frees cycles of them. */
  object_set_external_size(&svm->backing.object, size + KIB);
  return svm;
}
