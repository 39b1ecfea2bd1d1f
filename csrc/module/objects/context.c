#include "module/objects/context.h"

#include "module/objects/kernel_checks.h"
#include "module/objects/svm.h"
#include "module/objects/user_event.h"

constexpr size_t CONTEXT_EXTERNAL_SIZE = 16 * MIB;

cl_context find_live_context(const Registry *registry, cl_context handle) {
  FOR_EACH (Context, context, &registry->contexts, link) {
    if (context->handle == handle) return handle;
  }
  return nullptr;
}

static void close_context(Object *object) {
  Context *context = (Context *)object;
  list_remove(&context->link);
  context_stop(context);
  print_remaining_findings(context);
  svm_clear_all_pointers(context);
  staging_free(&context->staging);
}

static void destroy_context(Object *object) {
  Context *context = (Context *)object;
  context_free_kernel_checks(context);
  if (context->service_queue) driver.clReleaseCommandQueue(context->service_queue);
  driver.clReleaseContext(context->handle);
  free(context->command_hooks);
  free(context->deferred.items);
  free(context->released_targets.items);
}

Context *context_new(Registry *registry, cl_context handle, const DeviceSelection *devices, bool has_workarounds,
                     SourceLocation location) {
  static const ObjectVtable VTABLE = {.close = close_context, .destroy = destroy_context};
  Context *context = object_new(sizeof *context, &VTABLE, registry, nullptr, location);
  context->handle = handle;
  context->devices = *devices;
  context->has_workarounds = has_workarounds;
  context->common = *devices->items[0];
  for (size_t i = 1; i < devices->count; i++) device_merge_capabilities(&context->common, devices->items[i]);
  list_init(&context->buffers);
  list_init(&context->svm_blocks);
  list_init(&context->pending_user_events);
  list_append(&registry->contexts, &context->link);
  object_set_external_size(&context->object, CONTEXT_EXTERNAL_SIZE);
  return context;
}
