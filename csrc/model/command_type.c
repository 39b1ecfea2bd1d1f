#include "model/command_type.h"

static cl_command_type get_transfer_type(const Call *call) {
  const Operand *from = &call->from, *to = &call->to;
  if (from->on_host || to->on_host) {
    const Memory *memory = (from->on_host ? to : from)->memory_region.memory;
    if (memory->kind == MEMORY_SVM) return CL_COMMAND_SVM_MEMCPY;
    if (memory->image) return from->on_host ? CL_COMMAND_WRITE_IMAGE : CL_COMMAND_READ_IMAGE;
    if (call->is_rectangle) return from->on_host ? CL_COMMAND_WRITE_BUFFER_RECT : CL_COMMAND_READ_BUFFER_RECT;
    return from->on_host ? CL_COMMAND_WRITE_BUFFER : CL_COMMAND_READ_BUFFER;
  }
  const Memory *source = from->memory_region.memory, *destination = to->memory_region.memory;
  if (source->kind == MEMORY_SVM) return CL_COMMAND_SVM_MEMCPY;
  if (source->image) return destination->image ? CL_COMMAND_COPY_IMAGE : CL_COMMAND_COPY_IMAGE_TO_BUFFER;
  if (destination->image) return CL_COMMAND_COPY_BUFFER_TO_IMAGE;
  return call->is_rectangle ? CL_COMMAND_COPY_BUFFER_RECT : CL_COMMAND_COPY_BUFFER;
}

cl_command_type get_command_type(const Call *call) {
  if (call->operation == OPERATION_TRANSFER) return get_transfer_type(call);
  if (call->operation == OPERATION_LAUNCH) return CL_COMMAND_NDRANGE_KERNEL;
  if (call->operation != OPERATION_FILL) return 0;
  const Memory *memory = call->to.memory_region.memory;
  if (memory->kind == MEMORY_SVM) return CL_COMMAND_SVM_MEMFILL;
  return memory->image ? CL_COMMAND_FILL_IMAGE : CL_COMMAND_FILL_BUFFER;
}
