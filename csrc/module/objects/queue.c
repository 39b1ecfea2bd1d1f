#include "module/objects/queue.h"

cl_command_queue queue_create_handle(const Context *context, const Device *device, bool out_of_order, bool profiling,
                                     cl_int *status) {
  cl_command_queue_properties properties =
      (out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0) | (profiling ? CL_QUEUE_PROFILING_ENABLE : 0);
  return driver.clCreateCommandQueue(context->handle, device->id, properties, status);
}

cl_int queue_flush(Queue *queue) {
  if (!queue->needs_flush) return CL_SUCCESS;
  const ObjectHooks *hooks = &queue->object.context->hooks;
  if (hooks->should_defer_flush && hooks->should_defer_flush(queue)) return CL_SUCCESS;
  cl_int status = driver.clFlush(queue->handle);
  queue->needs_flush = status != CL_SUCCESS;
  return status;
}

/* If the flush fails, the next wait for a command of this queue flushes it or reports the error. */
static void close_queue(Object *object) { (void)queue_flush((Queue *)object); }

static void destroy_queue(Object *object) {
  Queue *queue = (Queue *)object;
  for (size_t i = 0; i < queue->side_queues.count; i++) {
    driver.clReleaseCommandQueue(queue->side_queues.items[i].handle);
    timestamp_free(&queue->side_queues.items[i].last);
  }
  free(queue->side_queues.items);
  driver.clReleaseCommandQueue(queue->handle);
  queue_order_free(&queue->state.order);
  list_remove(&queue->by_last_use);
}

Queue *queue_new(Context *context, const Device *device, bool out_of_order, bool profiling, SourceLocation location,
                 cl_int *status) {
  static const ObjectVtable VTABLE = {.close = close_queue, .destroy = destroy_queue, .owns_context = true};
  cl_command_queue handle = queue_create_handle(context, device, out_of_order, profiling, status);
  if (*status != CL_SUCCESS) return nullptr;
  Queue *queue = object_new(sizeof *queue, &VTABLE, context->object.registry, context, location);
  queue->handle = handle;
  queue->state.device = device;
  queue->state.context = context;
  queue->profiling = profiling;
  queue->number = ++context->object.registry->queue_count;
  require_memory(queue_order_init(&queue->state.order, out_of_order));
  list_init(&queue->in_flight);
  list_init(&queue->since_fence);
  list_init(&queue->by_last_use);
  object_set_external_size(&queue->object, MIB);
  return queue;
}

/* The service queue maps SVM and transfers images, which not every device of a context need support. */
static const Device *select_service_device(const DeviceSelection *devices) {
  const Device *best = devices->items[0];
  for (size_t i = 1; i < devices->count; i++) {
    const Device *device = devices->items[i];
    if (!device->svm != !best->svm ? device->svm != 0 : device->has_images && !best->has_images) best = device;
  }
  return best;
}

cl_int context_create_service_queue(Context *context) {
  cl_int status = CL_SUCCESS;
  if (!context->service_queue)
    context->service_queue =
        driver.clCreateCommandQueue(context->handle, select_service_device(&context->devices)->id, 0, &status);
  return status;
}
