#include "module/commands/operands.h"

Target retain_buffer_target(Command *command, Buffer *buffer) {
  if (!buffer->root->is_memory_checked) CALL_HOOK(validate_allocation, command, buffer->root);
  command_retain(command, &buffer->object);
  return (Target){buffer, nullptr, get_whole_region(&buffer->memory)};
}

Target check_target(Command *command, int index) {
  const Handle *handle = handle_test(command->L, index, CLASS_BUFFER);
  if (handle && handle->object) return retain_buffer_target(command, (Buffer *)handle->object);
  if (!handle_test(command->L, index, CLASS_VIEW)) return check_buffer_or_image(command, index);
  const View *view = check_view(command->L, index);
  Backing *backing = view_get_backing(view);
  if (backing->kind != BACKING_SVM)
    raise_cl_error(
        command->L, CL_INVALID_MEM_OBJECT,
        FORMAT("got a view of %s where a buffer or SVM is expected", format_label(&backing->memory->label).text),
        "check the order of the arguments, or make a buffer of it");
  command_retain(command, &backing->object);
  return (Target){nullptr, (Svm *)backing, view_get_memory_region(view)};
}

void read_pitches(lua_State *L, int index, Layout *layout) {
  size_t pitches[2] = {};
  read_sizes(L, index, "a pitch", pitches, 2, CL_INVALID_VALUE);
  layout->row_pitch = pitches[0];
  layout->slice_pitch = pitches[1];
}

HostSide check_host_side(Command *command, int index, const Target *target, bool to_device) {
  lua_State *L = command->L;
  Operand *host_operand = to_device ? &command->call.from : &command->call.to,
          *device_operand = to_device ? &command->call.to : &command->call.from;
  host_operand->on_host = true;
  device_operand->memory_region = target->memory_region;
  const View *view = (View *)handle_test(L, index, CLASS_VIEW);
  if (!view && to_device && lua_type(L, index) == LUA_TSTRING) {
    char *data = (char *)lua_tolstring(L, index, &host_operand->memory_region.size);
    return (HostSide){nullptr, data, host_operand->memory_region.size};
  }
  if (!view)
    raise_argument_error(L, CL_INVALID_VALUE, index, to_device ? "the source" : "the destination",
                         to_device ? "a view or a string" : "a view, such as cl.host(\"float\", n)");
  if (!view_is_live(view) || view_get_backing(view)->kind != BACKING_HOST) check_strided_view(L, index);
  if (!is_view_contiguous(view)) command->strided_view = view;
  host_operand->memory_region = view_get_memory_region(view);
  command_retain(command, view->handle.object);
  return (HostSide){view, view->data, host_operand->memory_region.size};
}

char *get_host_side_pointer(Command *command, const HostSide *host) {
  if (host->view && command->call.from.on_host) CALL_HOOK(before_host_read, command, host->view);
  if (host->view || command_is_blocking(command)) return host->data;
  /* A retry reuses the copy of the first attempt. */
  if (command->copy) return command->copy->memory->host;
  /* A string may be collected before the command runs. */
  command->copy =
      host_memory_copy(command->queue->object.registry, host->data, host->size, command->call.origin.location);
  if (!command->copy) raise_out_of_host_memory(command->L, host->size);
  command_retain(command, &command->copy->object);
  return command->copy->memory->host;
}
