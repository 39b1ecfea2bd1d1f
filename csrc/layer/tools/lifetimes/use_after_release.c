/* Reports calls that pass a released handle, launches with a released argument, and SVM that is freed while in use. */
#include <stdatomic.h>

#include "layer/objects/deferred_hazards.h"
#include "layer/objects/released_handles.h"
#include "layer/tools/lifetimes/checks.h"

/* An extension function may create an object, unseen, at the address of a released one. */
static atomic_bool has_untracked_objects;

void record_untracked_access(UntrackedAccess reason) {
  if (reason == UNTRACKED_EXTENSION) has_untracked_objects = true;
}

static void record_extension_lookup(const char *name) {
  if (name && strcmp(name, "clCreateBufferNV") != 0 && (strstr(name, "clCreate") || strstr(name, "clImport")))
    has_untracked_objects = true;
}

static const char *get_release_function(ObjectKind kind) {
  static const char *const NAMES[] = {[OBJECT_CONTEXT] = "clReleaseContext",  [OBJECT_QUEUE] = "clReleaseCommandQueue",
                                      [OBJECT_MEMORY] = "clReleaseMemObject", [OBJECT_SVM] = "clSVMFree",
                                      [OBJECT_SAMPLER] = "clReleaseSampler",  [OBJECT_PROGRAM] = "clReleaseProgram",
                                      [OBJECT_KERNEL] = "clReleaseKernel",    [OBJECT_EVENT] = "clReleaseEvent"};
  return NAMES[kind];
}

[[gnu::cold, gnu::noinline]] static void report_released_handle(const Request *request, const ReleasedHandle *released,
                                                                const char *parameter_name) {
  StringBuffer detail = format_string("in `%s` after its last reference was released", parameter_name);
  report_hazard(&(HazardReport){
      .result = {.hazard = HAZARD_USE_AFTER_RELEASE,
                 .detail = detail.text,
                 .prior_access = {get_release_function(released->kind), released->release, nullptr},
                 .condition = has_untracked_objects ? "no extension function has created an object with the same handle"
                                                    : nullptr},
      .origin = {get_function_name(request->function), get_call_location(), nullptr},
      .label = {get_object_kind_name(released->kind), nullptr, released->creation},
      .verb = "receives"});
}

static const ReleasedHandle *find_released_argument(const Arguments_clSetKernelArg *arguments) {
  const void *handle;
  if (arguments->arg_size != sizeof handle || !arguments->arg_value) return nullptr;
  memcpy((void *)&handle, arguments->arg_value, sizeof handle);
  const KernelRecord *kernel = find_kernel_record(arguments->kernel);
  if (!kernel || arguments->arg_index >= kernel->signature->count) return nullptr;
  ParameterKind kind = kernel->signature->parameters[arguments->arg_index].kind;
  if (kind == PARAMETER_SAMPLER) return find_released_handle(OBJECT_SAMPLER, handle);
  return kind == PARAMETER_POINTER || kind == PARAMETER_IMAGE ? find_released_handle(OBJECT_MEMORY, handle) : nullptr;
}

static const ReleasedHandle *find_released_parameter(const Request *request, const char **parameter_name) {
  for (HandleIterator iterator = {}; request_next_handle(request, &iterator);) {
    const ReleasedHandle *released = find_released_handle(iterator.kind, iterator.handle);
    *parameter_name = iterator.parameter_name;
    /* The callback of clEnqueueSVMFree receives the queue, which the program may have released since. */
    if (released && !(iterator.kind == OBJECT_QUEUE && this_thread.is_in_callback)) return released;
  }
  if (request->function == FUNCTION_clSetKernelArg) {
    *parameter_name = "arg_value";
    return find_released_argument(GET_ARGUMENTS(request, clSetKernelArg));
  }
  *parameter_name = "svm_pointer";
  return request->function == FUNCTION_clSVMFree
             ? find_released_handle(OBJECT_SVM, GET_ARGUMENTS(request, clSVMFree)->svm_pointer)
             : nullptr;
}

/* Unlike a release, clSVMFree does not wait for the commands that use the allocation. */
static void check_svm_free(const void *pointer) {
  AccessOrigin origin = {"clSVMFree", get_call_location(), nullptr};
  layer_lock();
  const MemoryRecord *record = find_svm_record(pointer);
  if (record) {
    ResourceUsage usage =
        make_usage(record->memory, make_contiguous_extent(0, record->memory->size), USAGE_HOST, ACCESS_WRITE, &origin);
    const Access *pending =
        access_log_find_conflict(&usage.allocation->commands, &(HappensBeforeSet){}, &usage.access, MATCH_BYTES);
    if (pending)
      report_access_hazard(HAZARD_TRANSFER_PENDING, !is_order_unknown(), origin, "frees", usage.label,
                           "while a command that is not known to be complete uses it", pending->origin);
  }
  layer_unlock();
}

void check_request_handles(Request *request) {
  const char *parameter_name = nullptr;
  layer_lock();
  const ReleasedHandle *found = find_released_parameter(request, &parameter_name);
  ReleasedHandle released = found ? *found : (ReleasedHandle){};
  /* The callback may receive the new program before clLinkProgram returns it. */
  if (request->function == FUNCTION_clLinkProgram && GET_ARGUMENTS(request, clLinkProgram)->pfn_notify)
    remove_released_handles(OBJECT_PROGRAM);
  layer_unlock();
  if (found) report_released_handle(request, &released, parameter_name);
  if (request->function == FUNCTION_clSVMFree) check_svm_free(GET_ARGUMENTS(request, clSVMFree)->svm_pointer);
}

static ObjectKind get_query_result_kind(cl_uint param_name) {
  switch (param_name) {
  case CL_QUEUE_CONTEXT:
  case CL_MEM_CONTEXT:
  case CL_SAMPLER_CONTEXT:
  case CL_PROGRAM_CONTEXT:
  case CL_KERNEL_CONTEXT:
  case CL_EVENT_CONTEXT:
    return OBJECT_CONTEXT;
  case CL_QUEUE_DEVICE_DEFAULT:
  case CL_EVENT_COMMAND_QUEUE:
    return OBJECT_QUEUE;
  case CL_MEM_ASSOCIATED_MEMOBJECT:
  case CL_IMAGE_BUFFER:
    return OBJECT_MEMORY;
  case CL_KERNEL_PROGRAM:
    return OBJECT_PROGRAM;
  default:
    return OBJECT_NONE;
  }
}

static void record_query_result(cl_uint param_name, const void *param_value) {
  ObjectKind kind = get_query_result_kind(param_name);
  if (kind == OBJECT_NONE || !param_value) return;
  const void *handle;
  memcpy((void *)&handle, param_value, sizeof handle);
  layer_lock();
  remove_released_handle(handle);
  ObjectRecord *object = find_object(kind, handle);
  if (object) object->was_queried = true;
  layer_unlock();
}

#define QUERY_CASE(name)                                                                                               \
  case FUNCTION_##name:                                                                                                \
    return record_query_result(GET_ARGUMENTS(request, name)->param_name, GET_ARGUMENTS(request, name)->param_value)

void record_returned_handles(Request *request) {
  switch (request->status == CL_SUCCESS ? request->function : FUNCTION_NONE) {
    QUERY_CASE(clGetCommandQueueInfo);
    QUERY_CASE(clGetMemObjectInfo);
    QUERY_CASE(clGetImageInfo);
    QUERY_CASE(clGetSamplerInfo);
    QUERY_CASE(clGetProgramInfo);
    QUERY_CASE(clGetKernelInfo);
    QUERY_CASE(clGetEventInfo);
  case FUNCTION_clGetExtensionFunctionAddress:
    if (request->result) record_extension_lookup(GET_ARGUMENTS(request, clGetExtensionFunctionAddress)->func_name);
    break;
  case FUNCTION_clGetExtensionFunctionAddressForPlatform:
    if (request->result)
      record_extension_lookup(GET_ARGUMENTS(request, clGetExtensionFunctionAddressForPlatform)->func_name);
    break;
  default:
    break;
  }
}

static void check_kernel_argument(Command *command, const MemoryRecord *record, bool is_certain) {
  if (!record || is_memory_alive(record)) return;
  command->has_reported_error = true;
  Epoch enqueued_free = record->enqueued_free.epoch;
  const char *function = record->handle           ? "clReleaseMemObject"
                         : enqueued_free.timeline ? "clEnqueueSVMFree"
                                                  : "clSVMFree";
  report_or_defer_hazard(&(HazardReport){.result = {.hazard = HAZARD_USE_AFTER_RELEASE,
                                                    .detail = "after it was released",
                                                    .prior_access = {function, record->released, nullptr},
                                                    .prior_epoch = enqueued_free,
                                                    .depends_on_bytes = !is_certain},
                                         .origin = command->call.origin,
                                         .label = record->memory->label,
                                         .verb = "takes"},
                         &command->timestamp);
}

void check_kernel_arguments(Command *command) {
  const KernelRecord *kernel = command->call.kernel ? find_kernel_record(command->kernel) : nullptr;
  if (!kernel) return;
  for (size_t i = 0; i < kernel->signature->count; i++)
    check_kernel_argument(command, kernel->arguments[i].record, true);
  /* A kernel need not dereference every pointer in CL_KERNEL_EXEC_INFO_SVM_PTRS. */
  for (size_t i = 0; i < kernel->stored_pointers.count; i++)
    check_kernel_argument(command, kernel->stored_pointers.items[i].record, false);
}
