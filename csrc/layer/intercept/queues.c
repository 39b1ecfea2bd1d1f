/* The creation of queues, and clFinish. */
#include "layer/intercept/commands.h"
#include "layer/objects/devices.h"

static cl_command_queue register_queue(cl_command_queue queue, cl_context context, cl_device_id id) {
  cl_command_queue_properties properties = 0;
  const Device *device = queue ? get_device(id) : nullptr;
  if (!device || driver.clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, nullptr))
    return queue;
  layer_lock();
  /* A device has one default queue of its own, which each further creation only retains. */
  if (!find_queue_record(queue))
    queue_record_add(queue, context, device, properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  layer_unlock();
  return queue;
}

static cl_command_queue CL_API_CALL create_queue(cl_context context, cl_device_id device,
                                                 cl_command_queue_properties properties, cl_int *code) {
  return register_queue(downstream.clCreateCommandQueue(context, device, properties, code), context, device);
}

static cl_command_queue CL_API_CALL create_queue_with_properties(cl_context context, cl_device_id device,
                                                                 const cl_queue_properties *properties, cl_int *code) {
  return register_queue(downstream.clCreateCommandQueueWithProperties(context, device, properties, code), context,
                        device);
}

static cl_int CL_API_CALL finish_queue(cl_command_queue queue) {
  SourceLocation location = get_call_location();
  /* What other threads enqueue during the wait is no part of what it waits for. */
  layer_lock();
  const QueueRecord *record = find_queue_record(queue);
  VectorTimestamp all = record ? queue_order_get_timestamp(&record->state.order) : (VectorTimestamp){};
  if (record) all = timestamp_copy(&all);
  layer_unlock();
  this_thread.call_depth++;
  cl_int status = downstream.clFinish(queue);
  this_thread.call_depth--;
  if (!record) return status;
  layer_lock();
  timestamp_mark_host_synchronized(&all);
  timestamp_free(&all);
  RUN_HOOKS(host_synchronized, &(Synchronization){SYNCHRONIZED_BY_FINISH, location, .queue = find_queue_record(queue)});
  layer_unlock();
  return status;
}

void intercept_queues(cl_icd_dispatch *table) {
  table->clCreateCommandQueue = create_queue;
  table->clCreateCommandQueueWithProperties = create_queue_with_properties;
  table->clFinish = finish_queue;
}
