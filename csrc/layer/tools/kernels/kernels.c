/* Checks the accesses inside kernels, by launching an instrumented copy of each. The program's own objects answer all
 * queries. This file mirrors their lifetimes and arguments, and decides when logs are collected. */
#include "layer/tools/kernels/kernels.h"

#include <fnmatch.h>
#include <stdatomic.h>

/* $CLBUF_KERNELS: glob patterns, each followed by a comma. nullptr selects all kernels. */
static char *kernel_patterns;

static _Thread_local bool has_thread_synchronized __attribute__((tls_model("initial-exec")));
static atomic_bool has_any_thread_synchronized;

static bool start_tool(void) {
  const char *patterns = getenv("CLBUF_KERNELS");
  kernel_patterns = patterns ? strdup(patterns) : nullptr;
  return !patterns || *patterns;
}

static bool is_kernel_selected(const char *name) {
  if (!kernel_patterns) return true;
  for (const char *pattern = kernel_patterns, *end; (end = strchr(pattern, ',')); pattern = end + 1)
    if (fnmatch(FORMAT("%.*s", (int)(end - pattern), pattern), name, 0) == 0) return true;
  return false;
}

[[nodiscard]] static CheckedKernel *create_checked_kernel(const KernelState *kernel) {
  if (this_thread.request->function != FUNCTION_clCloneKernel)
    return checked_kernel_new(kernel->context->checker, kernel->signature);
  const KernelState *source = find_kernel_state(GET_ARGUMENTS(this_thread.request, clCloneKernel)->source_kernel);
  return source && source->checked && source->context == kernel->context ? checked_kernel_clone(source->checked)
                                                                         : nullptr;
}

[[nodiscard]] static KernelState *create_kernel_state(cl_kernel handle) {
  const KernelRecord *record = find_kernel_record(handle);
  KernelState *kernel = record ? allocate_zeroed(sizeof *kernel) : nullptr;
  if (!kernel || !(kernel->context = ref_context_state(record->signature->program->context))) {
    free(kernel);
    return nullptr;
  }
  kernel->signature = record->signature;
  kernel->signature->program->ref_counted.references++;
  if (is_kernel_selected(kernel->signature->name)) kernel->checked = create_checked_kernel(kernel);
  return kernel;
}

static void attach_state(ObjectRecord *object) {
  if (object->kind == OBJECT_EVENT || object->kind == OBJECT_MEMORY) return;
  cl_context context = nullptr;
  if (object->kind == OBJECT_PROGRAM)
    driver.clGetProgramInfo(object->handle, CL_PROGRAM_CONTEXT, sizeof(cl_context), (void *)&context, nullptr);
  void **slot = &object->slots[kernels_tool.slot];
  layer_lock();
  const QueueRecord *queue = object->kind == OBJECT_QUEUE ? find_queue_record(object->handle) : nullptr;
  if (queue) context = (cl_context)queue->state.context;
  if (context) *slot = ref_context_state(context);
  if (object->kind == OBJECT_KERNEL) *slot = create_kernel_state(object->handle);
  layer_unlock();
}

static void destroy_kernel_state(KernelState *kernel) {
  if (kernel->checked && !kernel->context->is_inherited) checked_kernel_free(kernel->checked);
  layer_lock();
  ref_counted_unref(&kernel->signature->program->ref_counted);
  layer_unlock();
  free(kernel);
}

static void detach_state(ObjectRecord *object) {
  void *state = object->slots[kernels_tool.slot];
  if (!state) return;
  ContextState *context = object->kind == OBJECT_KERNEL ? ((KernelState *)state)->context : state;
  if (object->kind == OBJECT_KERNEL) destroy_kernel_state(state);
  if (!context->is_inherited && object->kind != OBJECT_EVENT) release_unused_programs(context->checker);
  unref_context_state(context);
}

static CheckedKernel *find_checked_kernel(cl_kernel handle) {
  layer_lock();
  const KernelState *kernel = find_kernel_state(handle);
  CheckedKernel *checked = kernel ? kernel->checked : nullptr;
  layer_unlock();
  return checked;
}

static cl_int CL_API_CALL set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
  cl_int status = kernels_tool.next.clSetKernelArg(handle, index, size, value);
  CheckedKernel *kernel = status ? nullptr : find_checked_kernel(handle);
  if (kernel) checked_kernel_set_argument(kernel, index, size, value);
  return status;
}

static cl_int CL_API_CALL set_svm_argument(cl_kernel handle, cl_uint index, const void *pointer) {
  cl_int status = kernels_tool.next.clSetKernelArgSVMPointer(handle, index, pointer);
  CheckedKernel *kernel = status ? nullptr : find_checked_kernel(handle);
  if (kernel) checked_kernel_set_svm_argument(kernel, index, pointer);
  return status;
}

static cl_int CL_API_CALL set_execution_info(cl_kernel handle, cl_kernel_exec_info name, size_t size,
                                             const void *value) {
  cl_int status = kernels_tool.next.clSetKernelExecInfo(handle, name, size, value);
  CheckedKernel *kernel = status ? nullptr : find_checked_kernel(handle);
  if (kernel) checked_kernel_set_execution_info(kernel, name, size, value);
  return status;
}

static cl_int CL_API_CALL get_context_info(cl_context context, cl_context_info name, size_t size, void *value,
                                           size_t *size_returned) {
  cl_int status = kernels_tool.next.clGetContextInfo(context, name, size, value, size_returned);
  if (!status && value && name == CL_CONTEXT_REFERENCE_COUNT)
    *(cl_uint *)value -= count_checker_references(context, *(cl_uint *)value);
  return status;
}

static void unset_argument(cl_kernel handle, cl_uint index) {
  const KernelState *kernel = find_kernel_state(handle);
  if (kernel && kernel->checked) checked_kernel_set_argument(kernel->checked, index, 0, nullptr);
}

static void record_synchronization(const Synchronization *) {
  has_thread_synchronized = true;
  atomic_store_explicit(&has_any_thread_synchronized, true, memory_order_relaxed);
}

/* A callback must not call the driver to read logs, so what it has observed is collected at the next launch. */
static void collect_after_call(Request *request) {
  bool is_launch = request->function == FUNCTION_clEnqueueNDRangeKernel || request->function == FUNCTION_clEnqueueTask;
  if (!(has_thread_synchronized || (is_launch && has_any_thread_synchronized)) || this_thread.is_in_callback) return;
  has_thread_synchronized = false;
  atomic_store_explicit(&has_any_thread_synchronized, false, memory_order_relaxed);
  collect_launches(COLLECT_SYNCHRONIZED);
}

Tool kernels_tool = {
    .name = "kernels",
    .command_name = "check",
    .needs = NEEDS_LOCATIONS | NEEDS_KERNELS | NEEDS_ACCESSES | NEEDS_BINARY_SOURCES,
    .command_state_size = sizeof(LaunchState),
    .start = start_tool,
    .after_call = collect_after_call,
    .overrides =
        &(const cl_icd_dispatch){
            .clGetContextInfo = get_context_info,
            .clSetKernelArg = set_argument,
            .clSetKernelArgSVMPointer = set_svm_argument,
            .clSetKernelExecInfo = set_execution_info,
            .clEnqueueNDRangeKernel = launch_range,
            .clEnqueueTask = launch_task,
        },
    .hooks =
        {
            .object_created = attach_state,
            .object_destroyed = detach_state,
            .command_validated = begin_launch,
            .command_recorded = record_launch_epoch,
            .before_command = attach_launch_to_request,
            .command_finished = end_launch,
            .host_synchronized = record_synchronization,
            .argument_set_by_extension = unset_argument,
            .after_fork = disown_contexts_after_fork,
        },
};
