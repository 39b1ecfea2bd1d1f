/* Launches the instrumented kernel in the original's place, and counts each kernel's launches by their coverage. */
#include "layer/objects/kernel_hazards.h"
#include "layer/support/helper_thread.h"
#include "layer/tools/kernels/kernels.h"

static Command **get_request_command(void) { return (Command **)this_thread.request->tool_states[kernels_tool.slot]; }

static bool has_released_argument(const KernelRecord *kernel) {
  for (size_t i = 0; i < kernel->signature->count; i++)
    if (kernel->arguments[i].record && !is_memory_alive(kernel->arguments[i].record)) return true;
  return false;
}

static bool has_work_items(const Call *call) {
  return call->range ? count_work_items(call->range) > 0 : this_thread.request->function == FUNCTION_clEnqueueTask;
}

void begin_launch(Command *command) {
  const Call *call = &command->call;
  if (!call->kernel || command->is_opaque || !has_work_items(call)) return;
  KernelState *kernel = find_kernel_state(command->kernel);
  if (!kernel || kernel->context->is_inherited || has_released_argument(command->kernel_record)) return;
  ((LaunchState *)get_command_state(&kernels_tool, command))->kernel = kernel;
  command->launch = launch_record_add(call);
  command->needs_finish = true;
}

void record_launch_epoch(Command *command) {
  if (command->launch) launch_record_set_epoch(command->launch, command->timestamp.epoch);
}

void attach_launch_to_request(Command *command) { *get_request_command() = command; }

typedef struct {
  CheckedKernel *kernel;
  const Device *device;
} Preparation;

static void prepare_kernel(void *argument) {
  const Preparation *preparation = argument;
  prepare_checked_kernel(preparation->kernel, preparation->device, (Cancellation){});
}

static bool set_unchecked(Coverage *coverage, const char *reason, const char *hint) {
  *coverage = (Coverage){COVERAGE_NONE, .reason = format_string("%s", reason), .hint = format_string("%s", hint)};
  return false;
}

/* Builds the instrumented kernel if necessary. Returns false, and sets `coverage`, if the original must run. */
[[nodiscard]] static bool prepare_launch(const Command *command, const KernelState *kernel, Coverage *coverage) {
  if (!kernel->checked) return set_unchecked(coverage, "--kernels does not select it", "");
  if (!store_is_shared())
    return set_unchecked(coverage, "the layer runs without the command", "start the program with `clbuf check`");
  Preparation preparation = {kernel->checked, command->call.queue->device};
  layer_lock();
  bool is_prepared = checked_kernel_is_prepared(preparation.kernel, preparation.device);
  layer_unlock();
  if (is_prepared) return true;
  if (this_thread.is_in_callback)
    return set_unchecked(coverage, "a callback launched it first, and nothing may be built there",
                         "launch it once outside a callback");
  /* A compiler needs more stack than the program's thread may have. */
  return run_on_helper_thread(prepare_kernel, &preparation) == 0 ||
         set_unchecked(coverage, "no thread could be created to build it", "raise the limits on threads and memory");
}

static void count_launch(KernelState *kernel, const Coverage *coverage) {
  FindingCounter *counter = coverage->level == COVERAGE_FULL ? kernel->checked_launch_count : nullptr;
  if (counter) ++*counter;
  else counter = record_kernel_coverage(kernel->signature->name, coverage);
  if (coverage->level == COVERAGE_FULL) kernel->checked_launch_count = counter;
}

/* Returns nullptr unless the call in progress is a valid launch of a known kernel. */
static KernelState *get_launched_kernel(void) {
  const Command *command = *get_request_command();
  if (!command->launch || !command->is_recorded) return nullptr;
  return ((LaunchState *)get_command_state(&kernels_tool, command))->kernel;
}

/* Sets `coverage`. Returns false if the caller must enqueue the original. */
[[nodiscard]] static bool enqueue_instrumented_kernel(const KernelState *kernel, LaunchRequest request,
                                                      Coverage *coverage) {
  const Command *command = *get_request_command();
  request.call = &command->call;
  CheckedLaunch *checked =
      prepare_launch(command, kernel, coverage) ? enqueue_checked_launch(kernel->checked, &request, coverage) : nullptr;
  if (!checked) return false;
  layer_lock();
  checked_launch_submit(checked, command->launch->epoch);
  command->launch->is_checked = true;
  add_pending_launch(kernel->context, command->launch, checked);
  layer_unlock();
  return true;
}

cl_int CL_API_CALL launch_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                const size_t *global, const size_t *group, EVENT_PARAMETERS) {
  KernelState *state = get_launched_kernel();
  Coverage coverage;
  cl_int status = CL_SUCCESS;
  if (!state || !enqueue_instrumented_kernel(
                    state, (LaunchRequest){nullptr, kernel, queue, wait_count, waits, event, {}}, &coverage))
    status = kernels_tool.next.clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, group, wait_count,
                                                      waits, event);
  if (state && status == CL_SUCCESS) count_launch(state, &coverage);
  return status;
}

cl_int CL_API_CALL launch_task(cl_command_queue queue, cl_kernel kernel, EVENT_PARAMETERS) {
  KernelState *state = get_launched_kernel();
  Coverage coverage;
  cl_int status = CL_SUCCESS;
  if (!state || !enqueue_instrumented_kernel(
                    state, (LaunchRequest){nullptr, kernel, queue, wait_count, waits, event, {}}, &coverage))
    status = kernels_tool.next.clEnqueueTask(queue, kernel, wait_count, waits, event);
  if (state && status == CL_SUCCESS) count_launch(state, &coverage);
  return status;
}

void end_launch(Command *command) {
  LaunchRecord *launch = command->launch;
  if (!launch) return;
  if (launch->is_checked && command->event_object) {
    /* The program may release everything else, and then wait for this event. */
    command->event_object->slots[kernels_tool.slot] = ref_context_state((cl_context)command->call.queue->context);
  }
  if (!launch->is_checked) {
    launch_record_finalize(launch, nullptr);
    resolve_kernel_hazards();
  }
  command->launch = nullptr;
  ref_counted_unref(&launch->ref_counted);
}
