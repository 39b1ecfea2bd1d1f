/* Workarounds for builds and kernel arguments. */
#include "module/commands/kernel_arguments.h"
#include "module/workarounds/workarounds.h"

[[nodiscard]] static cl_int build_without_argument_info(const Program *program) {
  cl_int status = program_call_driver_build(program, false);
  if (status == CL_SUCCESS)
    context_record_workaround(program->object.context, WORKAROUND_BUILT_WITHOUT_ARGUMENT_INFO,
                              program->object.location);
  return status;
}

static bool should_recreate_kernel(Command *command, const Kernel *kernel) {
  for (size_t i = 0; i < kernel->signature->count; i++)
    if (kernel->arguments[i].is_svm && !handle_test(command->L, FIRST_ARGUMENT + (int)i, CLASS_VIEW))
      return command_apply_workaround(command, WORKAROUND_KERNEL_MADE_ANEW);
  return false;
}

/* The workaround is recorded only if the block would fit without the padding. */
static uint64_t align_local_memory(Command *command, uint64_t used_size, uint64_t size) {
  constexpr uint64_t ALIGNMENT = MAX_VECTOR_COMPONENTS * sizeof(double);
  uint64_t limit = command->queue->state.device->local_memory,
           start = (used_size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (size <= limit && start > limit - size && used_size <= limit - size)
    command_apply_workaround(command, WORKAROUND_LOCAL_MEMORY_PADDED);
  return start;
}

static void reject_faulty_format(Command *command, const Kernel *kernel, const Parameter *parameter,
                                 cl_image_format format) {
  if (format.image_channel_data_type == CL_HALF_FLOAT && find_channel_order(format)->channels == 1 &&
      command->queue->state.device->type & CL_DEVICE_TYPE_CPU &&
      command_apply_workaround(command, WORKAROUND_HALF_IMAGE_REJECTED))
    raise_cl_error(command->L, CL_IMAGE_FORMAT_NOT_SUPPORTED,
                   FORMAT("%s is an image of %s, in which this driver's kernels read and write wrong values (%s)",
                          format_parameter(kernel->signature, parameter).text, format_image_format(format).text,
                          WORKAROUNDS[WORKAROUND_HALF_IMAGE_REJECTED].name),
                   "use the type float, the order rgba, or PoCL 7");
}

void install_kernel_hooks(Context *context) {
  if (context_needs_workaround(context, WORKAROUND_BUILT_WITHOUT_ARGUMENT_INFO))
    context->hooks.retry_build = build_without_argument_info;
  if (context_needs_workaround(context, WORKAROUND_KERNEL_MADE_ANEW))
    context->command_hooks->should_recreate_kernel = should_recreate_kernel;
  if (context_needs_workaround(context, WORKAROUND_LOCAL_MEMORY_PADDED))
    context->command_hooks->align_local_memory = align_local_memory;
  if (context_needs_workaround(context, WORKAROUND_HALF_IMAGE_REJECTED))
    context->command_hooks->validate_image_argument = reject_faulty_format;
}
