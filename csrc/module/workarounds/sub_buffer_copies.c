/* A kernel argument cannot have an offset into a parent. So where a driver gives kernels the wrong bytes for a
 * sub-buffer, each such argument is copied to a temporary buffer for the duration of the launch. */
#include "module/commands/launch.h"
#include "module/workarounds/workarounds.h"

/* command->lists->pointers has the temporary buffer for each argument, or nullptr. */

static const Buffer *get_sub_buffer_argument(const Command *command, size_t index) {
  const Memory *memory = command->call.arguments[index].memory_region.memory;
  return memory->kind == MEMORY_BUFFER && memory->origin && !memory->image ? CONTAINER_OF(memory, Buffer, memory)
                                                                           : nullptr;
}

[[nodiscard]] static cl_int copy_to_temporary_buffer(Command *command, const Buffer *buffer, size_t index) {
  cl_int status;
  const Memory *memory = &buffer->memory;
  command_apply_workaround(command, WORKAROUND_SUB_BUFFER_COPIED);
  cl_mem copy = command->lists->pointers.items[index] =
      driver.clCreateBuffer(command->context->handle, 0, memory->size, nullptr, &status);
  if (!status)
    status = driver.clEnqueueCopyBuffer(command->handle, buffer->root->handle, copy, memory->origin, 0, memory->size,
                                        EVENTS(command));
  if (!status) command_chain_next(command);
  return status;
}

[[nodiscard]] static cl_int substitute_copies(Command *command, Kernel *kernel) {
  CommandLists *lists = command->lists;
  for (lists->pointers.count = 0; lists->pointers.count < command->call.argument_count;)
    require_memory(VECTOR_PUSH(lists->pointers, nullptr));
  cl_int status = CL_SUCCESS;
  for (size_t i = 0; i < command->call.argument_count && !status; i++) {
    const Buffer *buffer = get_sub_buffer_argument(command, i);
    if (!buffer) continue;
    size_t first = 0, number = (size_t)(command->call.arguments[i].parameter - kernel->signature->parameters);
    while (get_sub_buffer_argument(command, first) != buffer) first++;
    if (first == i) status = copy_to_temporary_buffer(command, buffer, i);
    kernel->arguments[number].key_size = 0;
    if (!status) status = kernel_set_argument(kernel, number, sizeof(cl_mem), &lists->pointers.items[first]);
  }
  return status;
}

/* The launch's event, which was enqueued last, replaces the first copy's as the one that is timed. */
static void select_launch_for_timing(Command *command) {
  driver.clReleaseEvent(command->first_handle);
  command->first_handle = nullptr;
  command->is_timed_by_first_handle = true;
}

[[nodiscard]] static cl_int write_back_copies(Command *command, cl_int status) {
  if (!status && command->first_handle) select_launch_for_timing(command);
  for (size_t i = 0; i < command->call.argument_count; i++) {
    cl_mem copy = command->lists->pointers.items[i];
    if (!copy) continue;
    const Buffer *buffer = get_sub_buffer_argument(command, i);
    /* A kernel may cast const away, so only the buffer's own flags say that nothing needs copying back. */
    if (!status && !get_flags_denying_kernel(buffer->memory.flags, true)) {
      command_chain_next(command);
      status = driver.clEnqueueCopyBuffer(command->handle, copy, buffer->root->handle, 0, buffer->memory.origin,
                                          buffer->memory.size, EVENTS(command));
    }
    driver.clReleaseMemObject(copy);
  }
  return status;
}

[[nodiscard]] static cl_int launch_with_copies(Command *command, Kernel *kernel) {
  cl_int status = substitute_copies(command, kernel);
  if (status == CL_SUCCESS) status = enqueue_launch(command, kernel);
  return write_back_copies(command, status);
}

void install_sub_buffer_copy_hooks(Context *context) {
  if (context_needs_workaround(context, WORKAROUND_SUB_BUFFER_COPIED))
    context->command_hooks->enqueue_launch = launch_with_copies;
}
