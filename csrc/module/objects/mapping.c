#include "module/objects/mapping.h"

cl_int mapping_call_driver_unmap(const Mapping *mapping, cl_command_queue queue, cl_uint wait_count,
                                 const cl_event *waits, cl_event *event) {
  char *pointer = mapping->state.memory.host;
  cl_mem handle = mapping->target.handle;
  return handle ? driver.clEnqueueUnmapMemObject(queue, handle, pointer, wait_count, waits, event)
                : driver.clEnqueueSVMUnmap(queue, pointer, wait_count, waits, event);
}

cl_int mapping_enqueue_unmap(const Mapping *mapping, cl_command_queue queue, cl_uint wait_count, const cl_event *waits,
                             cl_event *event) {
  cl_int status = mapping_call_driver_unmap(mapping, queue, wait_count, waits, event);
  const ObjectHooks *hooks = &mapping->backing.object.context->hooks;
  if (status == CL_INVALID_VALUE && hooks->retry_unmap)
    return hooks->retry_unmap(mapping, queue, wait_count, waits, event);
  return status;
}

Mapping *mapping_find_next_alias(const Mapping *mapping, const Mapping *after) {
  ListNode *head = &mapping->target.list->unfinished;
  for (ListNode *link = after ? after->unfinished.next : head->next, *next; link != head; link = next) {
    next = link->next;
    Mapping *other = CONTAINER_OF(link, Mapping, unfinished);
    if (!other->event->queue || other->event->failed) list_remove(link);
    else if (other != mapping && other->state.range.bytes.bounds.start == mapping->state.range.bytes.bounds.start)
      return other;
  }
  return nullptr;
}

static void close_mapping(Object *object) { object_unref(((Mapping *)object)->target.root); }

/* Most drivers never free a buffer that is released while it is mapped. */
static void unmap_in_driver(const Mapping *mapping, Context *context) {
  if (RETRY_ONCE(context_create_service_queue(context)) != CL_SUCCESS) return;
  for (Mapping *alias = nullptr; (alias = mapping_find_next_alias(mapping, alias));)
    if (!event_find_pending_user_event(alias->event))
      (void)RETRY_ONCE(driver.clWaitForEvents(1, &alias->event->handle));
  (void)RETRY_ONCE(mapping_enqueue_unmap(mapping, context->service_queue, 0, nullptr, nullptr));
  (void)RETRY_ONCE(driver.clFinish(context->service_queue));
}

static void destroy_mapping(Object *object) {
  Mapping *mapping = (Mapping *)object;
  if (mapping->is_mapped_in_driver) unmap_in_driver(mapping, object->context);
  list_remove(&mapping->unfinished);
  overwrite_log_free(&mapping->backing.overwrites);
  object_release(&mapping->event->object);
  object_release(&mapping->queue->object);
  object_release(mapping->target.object);
}

Mapping *mapping_new(MapTarget target, Queue *queue, SourceLocation location) {
  static const ObjectVtable VTABLE = {.close = close_mapping, .destroy = destroy_mapping};
  Mapping *mapping = object_new(sizeof *mapping, &VTABLE, queue->object.registry, queue->object.context, location);
  mapping->backing.kind = BACKING_MAPPING;
  mapping->backing.memory = &mapping->state.memory;
  mapping->target = target;
  mapping->queue = queue;
  mapping->is_mapped_in_driver = true;
  object_retain(target.object);
  object_ref(target.root);
  object_retain(&queue->object);
  /* The list retains the mapping, which keeps it in the tracker after its views are collected. */
  object_retain(&mapping->backing.object);
  list_append(&target.list->open, &mapping->link);
  list_init(&mapping->unfinished);
  return mapping;
}

void mapping_set_pointer(Mapping *mapping, Event *event, char *pointer, size_t size) {
  mapping_state_set_pointer(&mapping->state, pointer, size);
  mapping->event = event;
  object_retain(&event->object);
  if (event->queue) list_append(&mapping->target.list->unfinished, &mapping->unfinished);
}

void mapping_invalidate(Mapping *mapping) {
  Object *object = &mapping->backing.object;
  list_remove(&mapping->link);
  mapping_state_close(&mapping->state);
  object->registry->generation++;
  object_close(object);
  object_release(object);
}

void mapping_list_invalidate(MappingList *list) {
  while (!list_is_empty(&list->open)) mapping_invalidate(CONTAINER_OF(list->open.next, Mapping, link));
}
