/* Destructor callbacks of memory objects, and the freeing of SVM. */
#include "layer/intercept/commands.h"

typedef struct {
  void(CL_CALLBACK *function)(cl_mem, void *);
  void *data;
  MemoryRecord *record;
  SourceLocation location;
} Destructor;

static void end_destructor(Destructor *destructor, bool was_called) {
  layer_lock();
  MemoryRecord *record = destructor->record;
  for (size_t i = 0; was_called && i < record->last_uses.count; i++)
    timestamp_mark_host_synchronized(&record->last_uses.items[i]);
  if (was_called)
    RUN_HOOKS(host_synchronized,
              &(Synchronization){SYNCHRONIZED_BY_DESTRUCTOR, destructor->location, .memory = record});
  ref_counted_unref(&record->ref_counted);
  layer_unlock();
  free(destructor);
}

static void CL_CALLBACK on_destroyed(cl_mem handle, void *data) {
  Destructor destructor = *(Destructor *)data;
  end_destructor(data, true);
  ThreadState outer = thread_enter_callback();
  destructor.function(handle, destructor.data);
  this_thread = outer;
}

static cl_int CL_API_CALL set_destructor(cl_mem handle, void(CL_CALLBACK *function)(cl_mem, void *), void *data) {
  SourceLocation location = get_call_location();
  layer_lock();
  MemoryRecord *record = function ? find_memory_record(handle) : nullptr;
  Destructor *destructor = record ? malloc(sizeof *destructor) : nullptr;
  if (destructor) {
    *destructor = (Destructor){function, data, record, location};
    record->ref_counted.references++;
  }
  layer_unlock();
  if (!destructor) return downstream.clSetMemObjectDestructorCallback(handle, function, data);
  cl_int status = downstream.clSetMemObjectDestructorCallback(handle, on_destroyed, destructor);
  if (status) end_destructor(destructor, false);
  return status;
}

static void CL_API_CALL free_svm(cl_context context, void *address) {
  count_release(OBJECT_SVM, address);
  downstream.clSVMFree(context, address);
}

typedef void(CL_CALLBACK *FreeFunction)(cl_command_queue, cl_uint, void *[], void *);

typedef struct {
  FreeFunction function;
  void *data;
  VectorTimestamp timestamp;
  SourceLocation location;
} QueuedFree;

static void end_queued_free(QueuedFree *queued, bool was_called) {
  layer_lock();
  if (was_called) timestamp_mark_host_synchronized(&queued->timestamp);
  if (was_called)
    RUN_HOOKS(host_synchronized, &(Synchronization){SYNCHRONIZED_BY_COMMAND, .location = queued->location});
  timestamp_free(&queued->timestamp);
  layer_unlock();
  free(queued);
}

/* The call of the program's function tells it that the commands before are complete, so it may call clSVMFree. */
static void CL_CALLBACK on_free(cl_command_queue queue, cl_uint count, void *pointers[], void *data) {
  QueuedFree queued = *(QueuedFree *)data;
  end_queued_free(data, true);
  ThreadState outer = thread_enter_callback();
  queued.function(queue, count, pointers, queued.data);
  this_thread = outer;
}

static cl_int CL_API_CALL enqueue_free_svm(cl_command_queue queue, cl_uint count, void *pointers[],
                                           FreeFunction function, void *data, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_LAUNCH, "clEnqueueSVMFree");
  command.is_opaque = command.needs_finish = true;
  command_prepare(&command);
  SourceLocation location = command.call.origin.location;
  layer_lock();
  QueuedFree *queued = function && command.is_recorded ? malloc(sizeof *queued) : nullptr;
  if (queued) *queued = (QueuedFree){function, data, timestamp_copy(&command.timestamp), location};
  else if (function && command.is_recorded) mark_order_unknown("Some callbacks, for lack of memory.");
  for (size_t i = 0; !function && pointers && command.is_recorded && i < count; i++) {
    MemoryRecord *record = find_svm_record(pointers[i]);
    if (record && !record->enqueued_free.epoch.timeline) record->enqueued_free = timestamp_copy(&command.timestamp);
  }
  layer_unlock();
  /* The records go first, since the driver may give the same addresses to another thread as soon as it has the call. */
  for (size_t i = 0; !function && pointers && i < count; i++) count_release(OBJECT_SVM, pointers[i]);
  cl_int status = command.is_replaced ? command.status
                                      : downstream.clEnqueueSVMFree(queue, count, pointers, queued ? on_free : function,
                                                                    queued ? queued : data, EVENT_ARGUMENTS(command));
  if (status && queued) end_queued_free(queued, false);
  return command_end(&command, status);
}

void intercept_releases(cl_icd_dispatch *table) {
  table->clSetMemObjectDestructorCallback = set_destructor;
  table->clSVMFree = free_svm;
  table->clEnqueueSVMFree = enqueue_free_svm;
}
