/* Counts the program's references to every kind of object. */
#include "layer/intercept/decoders.h"
#include "layer/objects/kernels.h"

void register_object(ObjectKind kind, void *handle) {
  SourceLocation location = get_call_location();
  layer_lock();
  /* A device has one default queue, which each further creation only retains. */
  ObjectRecord *existing = kind == OBJECT_QUEUE ? find_object(kind, handle) : nullptr;
  ObjectRecord *object = existing ? nullptr : add_object(kind, handle, location);
  if (existing) existing->references++;
  if (object && this_thread.request->function == FUNCTION_clCreateUserEvent) user_event_record_add(object);
  QueueRecord *queue = !existing && kind == OBJECT_QUEUE ? find_queue_record(handle) : nullptr;
  if (queue) queue->object = object;
  if (queue && !object) queue_record_remove(handle);
  layer_unlock();
  if (object) RUN_HOOKS(object_created, object);
}

/* The record may be missing because the handle came from an extension, or from a query after its last release. */
static cl_int count_retain(ObjectKind kind, void *handle, cl_int status) {
  if (status != CL_SUCCESS) return status;
  layer_lock();
  ObjectRecord *object = find_object(kind, handle);
  if (object) object->references++;
  layer_unlock();
  if (object) return status;
  SourceLocation location = get_call_location();
  layer_lock();
  object = find_object(kind, handle);
  ObjectRecord *adopted = object ? nullptr : add_object(kind, handle, location);
  if (object) object->references++;
  if (adopted) adopted->is_adopted = true;
  MemoryRecord *memory = adopted && kind == OBJECT_MEMORY ? find_memory_record(handle) : nullptr;
  if (memory) memory->is_referenced = true;
  layer_unlock();
  if (adopted) RUN_HOOKS(object_created, adopted);
  return status;
}

static void run_memory_ended_hooks(MemoryRecord *record) { RUN_HOOKS(memory_ended, record); }

static void remove_model_record(const ObjectRecord *object, SourceLocation location) {
  MemoryRecord *memory = nullptr;
  switch (object->kind) {
  case OBJECT_QUEUE:
    return queue_record_remove(object->handle);
  case OBJECT_EVENT:
    return event_record_remove(object);
  case OBJECT_PROGRAM:
    return program_record_remove(object->handle);
  case OBJECT_KERNEL:
    return kernel_record_remove(object->handle);
  case OBJECT_MEMORY:
    memory = find_memory_record(object->handle);
    break;
  case OBJECT_SVM:
    memory = find_svm_record(object->handle);
    break;
  default:
    break;
  }
  if (memory) memory_record_release(memory, location, run_memory_ended_hooks);
}

void unlock_and_collect_object(ObjectRecord *object, SourceLocation location) {
  if (!object || object->references || object->pending_callbacks) return layer_unlock();
  remove_model_record(object, location);
  remove_object(object);
  layer_unlock();
  RUN_HOOKS(object_destroyed, object);
  free(object);
}

void count_release(ObjectKind kind, const void *handle) {
  SourceLocation location = kind == OBJECT_MEMORY || kind == OBJECT_SVM ? get_call_location() : (SourceLocation){};
  layer_lock();
  const MemoryRecord *svm = kind == OBJECT_SVM ? find_svm_record(handle) : nullptr;
  ObjectRecord *object = find_object(kind, svm ? svm->memory->host : handle);
  if (object && object->references) object->references--;
  unlock_and_collect_object(object, location);
}

/* A release is counted first, since the driver may reuse the handle on another thread before it returns. */
#define DEFINE_DECODERS(Name, Handle)                                                                                  \
  static cl_int CL_API_CALL retain_##Handle(Handle handle) {                                                           \
    return count_retain(GET_OBJECT_KIND(handle), handle, downstream.clRetain##Name(handle));                           \
  }                                                                                                                    \
  static cl_int CL_API_CALL release_##Handle(Handle handle) {                                                          \
    count_release(GET_OBJECT_KIND(handle), handle);                                                                    \
    this_thread.call_depth++;                                                                                          \
    cl_int status = downstream.clRelease##Name(handle);                                                                \
    this_thread.call_depth--;                                                                                          \
    return status;                                                                                                     \
  }
#define INSTALL_DECODERS(Name, Handle)                                                                                 \
  table->clRetain##Name = retain_##Handle;                                                                             \
  table->clRelease##Name = release_##Handle;

// clang-format off
#define HANDLE_TYPES(X) \
  X(Context, cl_context) X(CommandQueue, cl_command_queue) X(MemObject, cl_mem) X(Sampler, cl_sampler) \
  X(Program, cl_program) X(Kernel, cl_kernel) X(Event, cl_event)
// clang-format on

HANDLE_TYPES(DEFINE_DECODERS)

void intercept_references(cl_icd_dispatch *table) { HANDLE_TYPES(INSTALL_DECODERS) }
