#include "instrumentation/checked_kernel.h"

CheckedKernel *checked_kernel_new(KernelChecker *checker, Signature *signature) {
  CheckedKernel *kernel = allocate_zeroed(sizeof *kernel + signature->count * sizeof(StoredValue));
  if (!kernel) return nullptr;
  kernel->checker = checker;
  kernel->signature = signature;
  return kernel;
}

static void free_instance(KernelInstance *instance) {
  if (instance->handle) driver.clReleaseKernel(instance->handle);
  free(instance);
}

void checked_kernel_free(CheckedKernel *kernel) {
  if (!kernel) return;
  for (KernelInstance *instance; (instance = kernel->idle_instances); free_instance(instance))
    kernel->idle_instances = instance->next;
  for (size_t i = 0; i < kernel->signature->count; i++) free(kernel->arguments[i].bytes);
  for (size_t i = 0; i < kernel->execution_info.count; i++) free(kernel->execution_info.items[i].bytes);
  free(kernel->execution_info.items);
  free(kernel);
}

static void store_value(CheckedKernel *kernel, StoredValue *stored, size_t size, const void *value, bool is_svm) {
  if (value && size > stored->capacity) {
    free(stored->bytes);
    stored->capacity = (stored->bytes = malloc(size)) ? size : 0;
    kernel->has_lost_value |= !stored->bytes;
  }
  stored->generation = ++kernel->generation;
  stored->is_svm = is_svm;
  stored->is_null = !value || !stored->bytes;
  stored->size = size;
  if (value && stored->bytes) memcpy(stored->bytes, value, size);
}

void checked_kernel_set_argument(CheckedKernel *kernel, cl_uint index, size_t size, const void *value) {
  if (index < kernel->signature->count) store_value(kernel, &kernel->arguments[index], size, value, false);
}

void checked_kernel_set_svm_argument(CheckedKernel *kernel, cl_uint index, const void *pointer) {
  if (index < kernel->signature->count)
    store_value(kernel, &kernel->arguments[index], sizeof pointer, (const void *)&pointer, true);
}

void checked_kernel_set_execution_info(CheckedKernel *kernel, cl_kernel_exec_info name, size_t size,
                                       const void *value) {
  size_t index = 0;
  while (index < kernel->execution_info.count && kernel->execution_info.items[index].name != name) index++;
  if (index < kernel->execution_info.count || VECTOR_PUSH(kernel->execution_info, (StoredValue){.name = name}))
    store_value(kernel, &kernel->execution_info.items[index], size, value, false);
  else kernel->has_lost_value = true;
}

static const void *get_stored_bytes(const StoredValue *stored) { return stored->is_null ? nullptr : stored->bytes; }

CheckedKernel *checked_kernel_clone(const CheckedKernel *kernel) {
  CheckedKernel *clone = checked_kernel_new(kernel->checker, kernel->signature);
  if (!clone) return nullptr;
  clone->has_lost_value = kernel->has_lost_value;
  for (size_t i = 0; i < kernel->signature->count; i++) {
    const StoredValue *stored = &kernel->arguments[i];
    store_value(clone, &clone->arguments[i], stored->size, get_stored_bytes(stored), stored->is_svm);
  }
  for (size_t i = 0; i < kernel->execution_info.count; i++) {
    const StoredValue *stored = &kernel->execution_info.items[i];
    checked_kernel_set_execution_info(clone, stored->name, stored->size, get_stored_bytes(stored));
  }
  return clone;
}

bool checked_kernel_is_prepared(const CheckedKernel *kernel, const Device *device) {
  return has_instrumented_program(kernel->checker, kernel->signature->program, device);
}

void prepare_checked_kernel(const CheckedKernel *kernel, const Device *device, Cancellation cancellation) {
  (void)get_instrumented_program(kernel->checker, kernel->signature->program, device, cancellation, &(Coverage){});
}

[[nodiscard]] static cl_int forward_values(const CheckedKernel *kernel, KernelInstance *instance) {
  cl_int status = CL_SUCCESS;
  for (cl_uint i = 0; !status && i < kernel->signature->count; i++) {
    const StoredValue *stored = &kernel->arguments[i];
    if (stored->generation <= instance->generation) continue;
    status = stored->is_svm ? driver.clSetKernelArgSVMPointer(instance->handle, i, *(void **)stored->bytes)
                            : driver.clSetKernelArg(instance->handle, i, stored->size, get_stored_bytes(stored));
  }
  for (size_t i = 0; !status && i < kernel->execution_info.count; i++) {
    const StoredValue *stored = &kernel->execution_info.items[i];
    if (stored->generation > instance->generation)
      status = driver.clSetKernelExecInfo(instance->handle, stored->name, stored->size, get_stored_bytes(stored));
  }
  instance->generation = kernel->generation;
  return status;
}

#define QUERY_KERNEL(kernel, device, name, value)                                                                      \
  driver.clGetKernelWorkGroupInfo(kernel, device, name, sizeof(value), &(value), nullptr)

[[nodiscard]] static cl_int query_group_limits(cl_kernel kernel, cl_device_id device, GroupLimits *limits) {
  cl_int status = QUERY_KERNEL(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, limits->max_group_size);
  return status ? status
                : QUERY_KERNEL(kernel, device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, limits->group_multiple);
}

[[nodiscard]] static bool check_instrumented(const InstrumentedProgram *program, const AnalyzedKernel *analysis,
                                             const Device *device, Coverage *coverage) {
  if (program->failure.level == COVERAGE_NONE) {
    *coverage = program->failure;
    return false;
  }
  if (!analysis) return set_unchecked(coverage, "libclang and the device's compiler disagree on its definition", "");
  if (analysis->status == KERNEL_UNCHECKED) return set_unchecked(coverage, analysis->reason, "");
  return check_barriers(analysis, device, coverage);
}

[[nodiscard]] static KernelInstance *create_instance(const CheckedKernel *kernel, const LaunchRequest *request,
                                                     Coverage *coverage) {
  const Device *device = request->call->queue->device;
  const InstrumentedProgram *program =
      get_instrumented_program(kernel->checker, kernel->signature->program, device, request->cancellation, coverage);
  if (!program) return nullptr;
  if (request->cancellation.is_requested && request->cancellation.is_requested(request->cancellation.context)) {
    set_unchecked(coverage, "its build was interrupted", "repeat the call");
    coverage->is_interrupted = true;
    return nullptr;
  }
  const AnalyzedKernel *analysis =
      program->analysis ? find_analyzed_kernel(program->analysis, kernel->signature) : nullptr;
  if (!check_instrumented(program, analysis, device, coverage) || !analysis) return nullptr;
  KernelInstance *instance = allocate_zeroed(sizeof *instance + analysis->pointer_count * sizeof(HiddenArguments));
  cl_int status = CL_OUT_OF_HOST_MEMORY;
  if (instance && (instance->channel = get_device_channel(kernel->checker, device))) {
    instance->program = program;
    instance->analysis = analysis;
    instance->handle = driver.clCreateKernel(program->handle, kernel->signature->name, &status);
    if (!status) status = query_group_limits(request->original, device->id, &instance->original_limits);
    if (!status) status = query_group_limits(instance->handle, device->id, &instance->limits);
    if (!status) status = QUERY_KERNEL(instance->handle, device->id, CL_KERNEL_LOCAL_MEM_SIZE, instance->local_memory);
    if (!status) status = forward_values(kernel, instance);
    if (!status) return instance;
  }
  if (instance) free_instance(instance);
  set_unchecked(coverage, FORMAT("the driver rejected its instrumented copy (%s)", get_status_name(status)), "");
  return nullptr;
}

[[nodiscard]] static bool check_values(const CheckedKernel *kernel, Coverage *coverage) {
  for (size_t i = 0; i < kernel->signature->count; i++)
    if (!kernel->arguments[i].size)
      return set_unchecked(coverage, "an argument is not set, or was set by a function of an extension", "");
  return !kernel->has_lost_value || set_unchecked(coverage, "the host is out of memory", "");
}

KernelInstance *acquire_kernel_instance(CheckedKernel *kernel, const LaunchRequest *request, Coverage *coverage) {
  if (!check_values(kernel, coverage)) return nullptr;
  model_lock();
  KernelInstance **link = &kernel->idle_instances;
  while (*link && (*link)->program->device != request->call->queue->device->id) link = &(*link)->next;
  KernelInstance *instance = *link;
  if (instance) *link = instance->next;
  model_unlock();
  if (instance && forward_values(kernel, instance) == CL_SUCCESS) return instance;
  /* NVIDIA's driver rejects a buffer for a parameter that once had SVM, which a new kernel accepts. */
  if (instance) free_instance(instance);
  return create_instance(kernel, request, coverage);
}

void release_kernel_instance(CheckedKernel *kernel, KernelInstance *instance) {
  model_lock();
  instance->next = kernel->idle_instances;
  kernel->idle_instances = instance;
  model_unlock();
}
