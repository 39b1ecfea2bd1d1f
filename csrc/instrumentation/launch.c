/* Binds the hidden arguments of an instrumented kernel, and enqueues it. */
#include "instrumentation/checked_kernel.h"
#include "instrumentation/log_decoding.h"
#include "instrumentation/log_pool.h"
#include "instrumentation/shadow.h"

static const WorkRange TASK_RANGE = {.dimensions = 1, .global = {1}, .group = {1}, .has_group = true};

/* An instrumented kernel may have its own local memory, and PoCL aborts on a launch that has too much. */
[[nodiscard]] static bool check_local_memory(const CheckedKernel *kernel, const KernelInstance *instance,
                                             const Device *device, Coverage *coverage) {
  constexpr size_t MAX_PADDING = MAX_VECTOR_COMPONENTS * sizeof(double);
  if (instance->local_memory <= kernel->signature->local_memory) return true;
  uint64_t size = instance->local_memory + MAX_PADDING;
  for (size_t i = 0; i < instance->analysis->pointer_count; i++) {
    const AnalyzedObject *pointer = &instance->program->analysis->pointers.items[instance->analysis->first_pointer + i];
    if (pointer->space == ADDRESS_SPACE_LOCAL) size += kernel->arguments[pointer->argument_index].size + MAX_PADDING;
  }
  return size <= device->local_memory ||
         set_unchecked(coverage, "its instrumented copy needs more local memory than the device has",
                       "reduce the kernel's local memory");
}

/* Returns whether the driver reports the group size that it would select for the original. */
[[nodiscard]] static bool query_suggested_group(const LaunchRequest *request, WorkRange *range) {
  const Device *device = request->call->queue->device;
  if (!device->extensions || !strstr(device->extensions, "cl_khr_suggested_local_work_size")) return false;
  typedef cl_int CL_API_CALL Query(cl_command_queue, cl_kernel, cl_uint, const size_t *, const size_t *, size_t *);
  Query *query = (Query *)driver.clGetExtensionFunctionAddressForPlatform(device->platform,
                                                                          "clGetKernelSuggestedLocalWorkSizeKHR");
  return query && !query(request->queue, request->original, (cl_uint)range->dimensions,
                         range->has_offset ? range->offset : nullptr, range->global, range->group);
}

/* Without a group size, the driver selects one from the kernel's limits, and results may depend on it. */
[[nodiscard]] static bool select_group(const KernelInstance *instance, const LaunchRequest *request, WorkRange *range,
                                       Coverage *coverage) {
  const GroupLimits *limits = &instance->limits, *original = &instance->original_limits;
  if (!range->has_group && (instance->program->depends_on_groups || instance->analysis->barriers != BARRIERS_NONE)) {
    range->has_group = query_suggested_group(request, range);
    if (!range->has_group &&
        (limits->max_group_size != original->max_group_size || limits->group_multiple != original->group_multiple))
      return set_unchecked(coverage, "the driver could select another work-group size for its instrumented copy",
                           select_by_language("pass a group size", "pass a local_work_size"));
  }
  size_t size = 1;
  for (size_t i = 0; range->has_group && i < range->dimensions; i++) size = multiply_add(size, range->group[i], 0);
  /* NVIDIA's driver accepts groups above the limit that it reports, so only a reduced limit counts. */
  return size <= limits->max_group_size || limits->max_group_size >= original->max_group_size ||
         set_unchecked(coverage,
                       FORMAT("its instrumented copy allows only %zu work-items in a group", limits->max_group_size),
                       "reduce the work-group size");
}

void checked_launch_ref(CheckedLaunch *launch) { launch->ref_counted.references++; }
void checked_launch_unref(CheckedLaunch *launch) { ref_counted_unref((RefCounted *)launch); }

static void destroy_launch(RefCounted *ref_counted) {
  CheckedLaunch *launch = (CheckedLaunch *)ref_counted;
  unref_shadows(launch);
  if (launch->epoch.timeline) unref_epoch(launch->epoch);
  ref_counted_unref(&launch->analysis->ref_counted);
  ref_counted_unref(&launch->signature->program->ref_counted);
  free(launch->faults);
  free(launch);
}

static const Argument *find_argument(const Call *call, const Parameter *parameter) {
  for (size_t i = 0; i < call->argument_count; i++)
    if (call->arguments[i].parameter == parameter) return &call->arguments[i];
  return nullptr;
}

static bool is_null_pointer(const StoredValue *stored) {
  return stored->is_null || (stored->size == sizeof(void *) && !*(void **)stored->bytes);
}

/* Locked. Initializes launch->pointers[index]. */
static ClbufBounds bind_pointer(CheckedLaunch *launch, size_t index, const CheckedKernel *kernel, const Call *call) {
  constexpr uint64_t UNKNOWN_OFFSET = (uint64_t)1 << 62;
  constexpr uint64_t UNKNOWN_SIZE = (uint64_t)1 << 63;
  const AnalyzedObject *object = get_analyzed_pointer(launch, index);
  const StoredValue *stored = &kernel->arguments[object->argument_index];
  const Argument *argument = find_argument(call, &kernel->signature->parameters[object->argument_index]);
  const Memory *memory = argument ? argument->memory_region.memory : nullptr;
  LaunchPointer *pointer = &launch->pointers[index];
  if (object->space == ADDRESS_SPACE_LOCAL) *pointer = (LaunchPointer){.size = stored->size};
  else if (is_null_pointer(stored)) *pointer = (LaunchPointer){};
  else if (!memory || memory->size == SIZE_MAX)
    *pointer = (LaunchPointer){.pointer_offset = UNKNOWN_OFFSET, .size = UNKNOWN_SIZE};
  else {
    *pointer = (LaunchPointer){.pointer_offset = argument->memory_region.start,
                               .size = memory->size,
                               .origin = memory->origin,
                               .is_read_denied = get_flags_denying_kernel(memory->flags, false),
                               .is_write_denied = get_flags_denying_kernel(memory->flags, true)};
    copy_label(&pointer->label, &memory->label);
    if (launch->kernel->status != KERNEL_CHECKED) mark_argument_written(argument);
    if (object->access && (pointer->initialization = memory->root->initialization)) {
      pointer->initialization->ref_counted.references++;
      pointer->initialization->has_kernel_writes |= (object->access & ACCESS_BIT_WRITE) != 0;
    }
  }
  return (ClbufBounds){pointer->pointer_offset, pointer->is_read_denied ? 0 : pointer->size,
                       pointer->is_write_denied ? 0 : pointer->size, pointer->origin};
}

/* Locked. */
static bool is_blocked_by_user_event(const Call *call) {
  VectorTimestamp queue = queue_order_get_timestamp(&call->queue->order);
  bool is_blocked = timestamp_find_pending_user_event(&queue);
  for (size_t i = 0; !is_blocked && i < call->wait_count; i++)
    is_blocked = timestamp_find_pending_user_event(call->waits[i]);
  return is_blocked;
}

[[nodiscard]] static CheckedLaunch *create_launch(const CheckedKernel *kernel, const KernelInstance *instance,
                                                  const Call *call, ClbufBounds *bounds) {
  size_t pointer_count = instance->analysis->pointer_count;
  CheckedLaunch *launch = malloc(sizeof *launch + pointer_count * sizeof(LaunchPointer));
  if (!launch) return nullptr;
  model_lock();
  *launch = (CheckedLaunch){.ref_counted = {1, destroy_launch},
                            .queue_id = call->queue->order.timeline->id,
                            .origin = {call->origin.operation_name, call->origin.location, nullptr},
                            .signature = kernel->signature,
                            .analysis = instance->program->analysis,
                            .kernel = instance->analysis,
                            .dimensions = call->range ? call->range->dimensions : 1};
  launch->analysis->ref_counted.references++;
  kernel->signature->program->ref_counted.references++;
  /* No shadow records a write to an image over a buffer, or through a pointer that is stored in SVM. */
  for (const Argument *argument = call->arguments; argument < call->arguments + call->argument_count; argument++)
    if (!argument->parameter || argument->memory_region.memory->image) mark_argument_written(argument);
  bool has_shadows = false;
  for (size_t i = 0; i < pointer_count; i++) {
    bounds[i] = bind_pointer(launch, i, kernel, call);
    has_shadows |= launch->pointers[i].initialization != nullptr;
  }
  launch->may_follow_later_writes = has_shadows && is_blocked_by_user_event(call);
  model_unlock();
  return launch;
}

/* The driver may reuse a released buffer's handle, so only a null one is cached. */
[[nodiscard]] static cl_int set_hidden_arguments(KernelChecker *checker, KernelInstance *instance,
                                                 CheckedLaunch *launch, const ClbufBounds *bounds) {
  cl_mem logs = acquire_log_slot(checker, instance->channel, launch);
  if (!logs) return CL_MEM_OBJECT_ALLOCATION_FAILURE;
  cl_uint index = (cl_uint)launch->signature->count;
  cl_int status = driver.clSetKernelArg(instance->handle, index, sizeof(cl_mem), (void *)&logs);
  if (!status) status = driver.clSetKernelArg(instance->handle, index + 1, sizeof launch->slot, &launch->slot);
  for (size_t i = 0; !status && i < launch->kernel->pointer_count; i++) {
    index += 2;
    InitializationState *state = launch->pointers[i].initialization;
    cl_mem shadow =
        state ? prepare_shadow(checker, instance->channel, state, &launch->may_follow_later_writes) : nullptr;
    HiddenArguments *current = &instance->hidden[i];
    if (!current->has_bounds || memcmp(&current->bounds, &bounds[i], sizeof *bounds) != 0)
      status = driver.clSetKernelArg(instance->handle, index, sizeof *bounds, &bounds[i]);
    if (!status && (shadow || !current->has_null_shadow))
      status = driver.clSetKernelArg(instance->handle, index + 1, sizeof(cl_mem), (void *)&shadow);
    *current = (HiddenArguments){bounds[i], !status, !status && !shadow};
  }
  return status;
}

[[nodiscard]] static CheckedLaunch *enqueue_instance(const CheckedKernel *kernel, KernelInstance *instance,
                                                     const LaunchRequest *request, const WorkRange *range,
                                                     Coverage *coverage) {
  alignas(sizeof(ClbufBounds)) ClbufBounds bounds[CLBUF_MAX_POINTER_COUNT];
  CheckedLaunch *launch = create_launch(kernel, instance, request->call, bounds);
  cl_int status = launch ? set_hidden_arguments(kernel->checker, instance, launch, bounds) : CL_OUT_OF_HOST_MEMORY;
  cl_event event = nullptr;
  if (!status && !request->call->range)
    status = driver.clEnqueueTask(request->queue, instance->handle, request->wait_count, request->waits, &event);
  else if (!status)
    status = driver.clEnqueueNDRangeKernel(
        request->queue, instance->handle, (cl_uint)range->dimensions, range->has_offset ? range->offset : nullptr,
        range->global, range->has_group ? range->group : nullptr, request->wait_count, request->waits, &event);
  if (!status && request->event) driver.clRetainEvent(*request->event = event);
  if (status)
    set_unchecked(coverage, FORMAT("the driver rejected its instrumented launch (%s)", get_status_name(status)), "");
  if (!launch) return nullptr;
  model_lock();
  if (!status) launch->event = event;
  else if (launch->page) release_log_slot(launch);
  if (status) checked_launch_unref(launch);
  model_unlock();
  return status ? nullptr : launch;
}

CheckedLaunch *enqueue_checked_launch(CheckedKernel *kernel, const LaunchRequest *request, Coverage *coverage) {
  coverage->level = COVERAGE_FULL;
  coverage->is_interrupted = false;
  *coverage->reason.text = *coverage->hint.text = '\0';
  KernelInstance *instance = acquire_kernel_instance(kernel, request, coverage);
  if (!instance) return nullptr;
  free_released_shadows(kernel->checker);
  WorkRange range = request->call->range ? *request->call->range : TASK_RANGE;
  CheckedLaunch *launch = check_local_memory(kernel, instance, request->call->queue->device, coverage) &&
                                  select_group(instance, request, &range, coverage)
                              ? enqueue_instance(kernel, instance, request, &range, coverage)
                              : nullptr;
  if (launch && instance->analysis->status == KERNEL_PARTLY_CHECKED) {
    coverage->level = COVERAGE_PARTIAL;
    coverage->reason = format_string("%s", instance->analysis->reason);
  }
  release_kernel_instance(kernel, instance);
  return launch;
}
