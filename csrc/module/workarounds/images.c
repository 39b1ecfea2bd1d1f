/* Workarounds for transfers, copies and fills of images. */
#include "module/commands/images.h"
#include "model/call_transfer.h"
#include "module/workarounds/memory_creation.h"
#include "module/workarounds/workarounds.h"

[[nodiscard]] static cl_int enqueue_by_rows(Command *command, const Transfer *transfer) {
  cl_int status = CL_SUCCESS;
  for (size_t start = 0; start < transfer_get_size(transfer) && status == CL_SUCCESS; start += transfer->region[0]) {
    Transfer row = transfer_get_chunk(transfer, start, transfer->region[0]);
    row.host = make_packed_rows(row.host.first, row.region);
    if (start) command_chain_next(command);
    status = transfer_enqueue(&row, CL_FALSE, EVENTS(command));
  }
  return status;
}

[[nodiscard]] static cl_int transfer_with_corrected_pitches(Command *command, const Buffer *image, const HostSide *host,
                                                            Layout pitches) {
  const Call *call = &command->call;
  bool has_gaps = (call->from.on_host ? &call->from : &call->to)->bytes.width;
  if (!has_gaps || !command_apply_workaround(command, WORKAROUND_HOST_RECTANGLE_BY_ROWS)) {
    equalize_array_pitches(command->context, image->memory.image->type, &pitches.row_pitch, &pitches.slice_pitch,
                           call->origin.location);
    cl_int status = enqueue_image_transfer(command, image, host, pitches);
    if (status != CL_INVALID_VALUE || !command_apply_workaround(command, WORKAROUND_REFUSED_RECTANGLE_BY_ROWS))
      return status;
  }
  Transfer transfer = call_get_transfer(call, command->handle, image->handle, 0, get_host_side_pointer(command, host));
  return enqueue_by_rows(command, &transfer);
}

static bool is_row_over_buffer(const Buffer *buffer) {
  return buffer->memory.image && buffer->memory.image->type == CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

static bool should_use_parent_buffer(Command *command, const Buffer *buffer) {
  return is_row_over_buffer(buffer) && command_apply_workaround(command, WORKAROUND_BUFFER_FOR_IMAGE);
}

static CopySide get_root_copy_side(const Buffer *buffer, const Operand *operand) {
  return (CopySide){buffer->root->handle, nullptr, {buffer->memory.origin + operand->bytes.bounds.start}};
}

static CopySide select_copy_side(Command *command, const Buffer *buffer, const Operand *operand) {
  return should_use_parent_buffer(command, buffer) ? get_root_copy_side(buffer, operand)
                                                   : get_copy_side(command, buffer, operand);
}

[[nodiscard]] static cl_int enqueue_copy_by_layers(Command *command, CopySide from, CopySide to) {
  CopySide *array = from.image ? &from : &to, *buffer = from.image ? &to : &from;
  const size_t row[3] = {command->call.region[0], 1, 1};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE1D_ARRAY, .image_width = row[0], .image_array_size = 1};
  cl_int status;
  CopySide staging = {
      image_create_handle(command->context, 0, array->image->format, &description, nullptr, &status), array->image, {}};
  if (status != CL_SUCCESS) return status;
  for (size_t layer = 0; layer < command->call.region[1] && status == CL_SUCCESS; layer++) {
    if (layer) command_chain_next(command);
    status = enqueue_copy_region(command, &from, &staging, row);
    if (status != CL_SUCCESS) break;
    command_chain_next(command);
    status = enqueue_copy_region(command, &staging, &to, row);
    array->origin[1]++;
    buffer->origin[0] += row[0] * array->image->pixel_size;
  }
  driver.clReleaseMemObject(staging.handle);
  return status;
}

static bool has_later_layer_and_buffer(const CopySide *array, const CopySide *other, const size_t region[3]) {
  return !other->image && array->image->type == CL_MEM_OBJECT_IMAGE1D_ARRAY && array->origin[1] + region[1] > 1;
}

[[nodiscard]] static cl_int enqueue_copy(Command *command, CopySide from, CopySide to) {
  const size_t *region = command->call.region;
  if (!from.image && !to.image)
    return driver.clEnqueueCopyBuffer(command->handle, from.handle, to.handle, from.origin[0], to.origin[0],
                                      command->call.bytes, EVENTS(command));
  if ((has_later_layer_and_buffer(&from, &to, region) || has_later_layer_and_buffer(&to, &from, region)) &&
      command_apply_workaround(command, WORKAROUND_ARRAY_COPIED_BY_LAYERS))
    return enqueue_copy_by_layers(command, from, to);
  return enqueue_copy_region(command, &from, &to, region);
}

[[nodiscard]] static cl_int copy_through_buffer(Command *command, CopySide from, CopySide to) {
  cl_int status;
  CopySide staging = {.handle =
                          driver.clCreateBuffer(command->context->handle, 0, command->call.bytes, nullptr, &status)};
  if (status != CL_SUCCESS) return status;
  status = enqueue_copy(command, from, staging);
  if (status == CL_SUCCESS) {
    command_chain_next(command);
    status = enqueue_copy(command, staging, to);
  }
  driver.clReleaseMemObject(staging.handle);
  return status;
}

static bool is_miscopied_array_pair(const ImageShape *a, const ImageShape *b) {
  if (!a || !b) return false;
  return a->type == b->type ? a->type == CL_MEM_OBJECT_IMAGE2D_ARRAY
                            : a->type == CL_MEM_OBJECT_IMAGE1D_ARRAY || b->type == CL_MEM_OBJECT_IMAGE1D_ARRAY;
}

/* The call is valid, so a driver that rejects its operands is at fault. */
[[nodiscard]] static cl_int copy_with_retry(Command *command, const Buffer *from, const Buffer *to) {
  const Call *call = &command->call;
  CopySide source = select_copy_side(command, from, &call->from),
           destination = select_copy_side(command, to, &call->to);
  if (is_miscopied_array_pair(source.image, destination.image) &&
      command_apply_workaround(command, WORKAROUND_ARRAY_COPIED_BY_LAYERS))
    return copy_through_buffer(command, source, destination);
  cl_int status = enqueue_copy(command, source, destination);
  if (status == CL_MEM_COPY_OVERLAP && command_apply_workaround(command, WORKAROUND_REJECTED_COPY_STAGED))
    return copy_through_buffer(command, source, destination);
  bool is_within_root = from->root == to->root && ((is_row_over_buffer(from) && !to->memory.image) ||
                                                   (is_row_over_buffer(to) && !from->memory.image));
  if (status == CL_INVALID_MEM_OBJECT && is_within_root &&
      command_apply_workaround(command, WORKAROUND_REFUSED_COPY_BY_BUFFER))
    return enqueue_copy(command, get_root_copy_side(from, &call->from), get_root_copy_side(to, &call->to));
  return status;
}

/* Converts `colour` to the bytes of a pixel, by filling a temporary image. */
[[nodiscard]] static cl_int encode_colour(Context *context, cl_image_format format, const void *colour,
                                          cl_uint4 *pixel) {
  static const size_t ZERO_ORIGIN[3] = {}, ONE_PIXEL[3] = {1, 1, 1};
  const cl_image_desc description = {CL_MEM_OBJECT_IMAGE1D, .image_width = 1};
  cl_int status = context_create_service_queue(context);
  cl_mem image = status ? nullptr : image_create_handle(context, 0, format, &description, nullptr, &status);
  if (status) return status;
  status =
      driver.clEnqueueFillImage(context->service_queue, image, colour, ZERO_ORIGIN, ONE_PIXEL, 0, nullptr, nullptr);
  if (!status)
    status = driver.clEnqueueReadImage(context->service_queue, image, CL_TRUE, ZERO_ORIGIN, ONE_PIXEL, 0, 0, pixel, 0,
                                       nullptr, nullptr);
  driver.clReleaseMemObject(image);
  return status;
}

[[nodiscard]] static cl_int fill_through_buffer(Command *command, const Buffer *image, const void *colour) {
  if (!should_use_parent_buffer(command, image)) return enqueue_image_fill(command, image, colour);
  const Call *call = &command->call;
  const ImageShape *shape = image->memory.image;
  cl_uint4 pixel;
  cl_int status = encode_colour(command->context, shape->format, colour, &pixel);
  return status ? status
                : driver.clEnqueueFillBuffer(command->handle, image->parent->handle, &pixel, shape->pixel_size,
                                             call->to.bytes.bounds.start, call->bytes, EVENTS(command));
}

void install_image_hooks(Context *context) {
  if (context_needs_workaround(context, WORKAROUND_HOST_RECTANGLE_BY_ROWS) ||
      context_needs_workaround(context, WORKAROUND_ARRAY_PITCHES_EQUALIZED))
    context->command_hooks->enqueue_image_transfer = transfer_with_corrected_pitches;
  if (context_needs_workaround(context, WORKAROUND_BUFFER_FOR_IMAGE) ||
      context_needs_workaround(context, WORKAROUND_ARRAY_COPIED_BY_LAYERS) ||
      context_needs_workaround(context, WORKAROUND_REJECTED_COPY_STAGED) ||
      context_needs_workaround(context, WORKAROUND_REFUSED_COPY_BY_BUFFER))
    context->command_hooks->enqueue_image_copy = copy_with_retry;
  if (context_needs_workaround(context, WORKAROUND_BUFFER_FOR_IMAGE))
    context->command_hooks->enqueue_image_fill = fill_through_buffer;
}
