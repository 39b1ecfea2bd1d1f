/* Reads, writes, copies and fills, of buffers, rectangles, images and SVM. */
#include "layer/intercept/commands.h"

static void decode_range(Command *command, Operand *operand, cl_mem buffer, size_t offset, size_t size) {
  command_set_buffer_operand(command, operand, buffer);
  operand->layout.origin[0] = offset;
  command->call.region[0] = size;
  /* A call for buffers that is given an image is the driver's to reject. */
  command->is_opaque |= operand->memory_region.memory && operand->memory_region.memory->image;
}

static void decode_region(Command *command, const size_t *region) {
  command->call.is_rectangle = true;
  if (region) memcpy(command->call.region, region, sizeof command->call.region);
}

static void decode_layout(Command *command, Operand *operand, const size_t *origin, size_t row_pitch,
                          size_t slice_pitch) {
  operand->layout = (Layout){.row_pitch = row_pitch, .slice_pitch = slice_pitch};
  if (origin) memcpy(operand->layout.origin, origin, sizeof operand->layout.origin);
  else command->is_opaque = true;
}

static void decode_rectangle(Command *command, Operand *operand, cl_mem buffer, const size_t *origin, size_t row_pitch,
                             size_t slice_pitch) {
  decode_range(command, operand, buffer, 0, 0);
  decode_layout(command, operand, origin, row_pitch, slice_pitch);
}

static void decode_image(Command *command, Operand *operand, cl_mem image, const size_t *origin) {
  command_set_buffer_operand(command, operand, image);
  decode_layout(command, operand, origin, 0, 0);
  command->is_opaque |= !operand->memory_region.memory || !operand->memory_region.memory->image;
}

static cl_int CL_API_CALL read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                                      size_t size, void *host, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueReadBuffer");
  decode_range(&command, &command.call.from, buffer, offset, size);
  command_set_address_operand(&command, &command.call.to, host, size);
  command.call.blocking = blocking;
  command_prepare(&command);
  return FORWARD_COMMAND(
      &command, downstream.clEnqueueReadBuffer(queue, buffer, blocking, offset, size, host, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL write_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                                       size_t size, const void *host, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueWriteBuffer");
  decode_range(&command, &command.call.to, buffer, offset, size);
  command_set_address_operand(&command, &command.call.from, host, size);
  command.call.blocking = blocking;
  command_prepare(&command);
  return FORWARD_COMMAND(
      &command, downstream.clEnqueueWriteBuffer(queue, buffer, blocking, offset, size, host, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                                      size_t to_offset, size_t size, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueCopyBuffer");
  decode_range(&command, &command.call.from, from, from_offset, size);
  decode_range(&command, &command.call.to, to, to_offset, size);
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size,
                                                                  EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                                      size_t offset, size_t size, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_FILL, "clEnqueueFillBuffer");
  decode_range(&command, &command.call.to, buffer, offset, size);
  command.call.pattern_size = pattern_size;
  command.pattern = pattern;
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, offset, size,
                                                                  EVENT_ARGUMENTS(command)));
}

#define RECTANGLE_PARAMETERS                                                                                           \
  const size_t *origin, const size_t *host_origin, const size_t *region, size_t row_pitch, size_t slice_pitch,         \
      size_t host_row_pitch, size_t host_slice_pitch
#define RECTANGLE origin, host_origin, region, row_pitch, slice_pitch, host_row_pitch, host_slice_pitch

static void decode_host_rectangle(Command *command, Operand *device_side, Operand *host_side, cl_mem buffer,
                                  const void *host, RECTANGLE_PARAMETERS) {
  decode_rectangle(command, device_side, buffer, origin, row_pitch, slice_pitch);
  command_set_address_operand(command, host_side, host, 1);
  decode_layout(command, host_side, host_origin, host_row_pitch, host_slice_pitch);
  decode_region(command, region);
}

static cl_int CL_API_CALL read_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECTANGLE_PARAMETERS,
                                    void *host, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueReadBufferRect");
  decode_host_rectangle(&command, &command.call.from, &command.call.to, buffer, host, RECTANGLE);
  command.call.blocking = blocking;
  command_prepare(&command);
  return FORWARD_COMMAND(
      &command, downstream.clEnqueueReadBufferRect(queue, buffer, blocking, RECTANGLE, host, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL write_rect(cl_command_queue queue, cl_mem buffer, cl_bool blocking, RECTANGLE_PARAMETERS,
                                     const void *host, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueWriteBufferRect");
  decode_host_rectangle(&command, &command.call.to, &command.call.from, buffer, host, RECTANGLE);
  command.call.blocking = blocking;
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueWriteBufferRect(queue, buffer, blocking, RECTANGLE, host,
                                                                       EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL copy_rect(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                                    const size_t *to_origin, const size_t *region, size_t from_row_pitch,
                                    size_t from_slice_pitch, size_t to_row_pitch, size_t to_slice_pitch,
                                    EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueCopyBufferRect");
  decode_rectangle(&command, &command.call.from, from, from_origin, from_row_pitch, from_slice_pitch);
  decode_rectangle(&command, &command.call.to, to, to_origin, to_row_pitch, to_slice_pitch);
  decode_region(&command, region);
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueCopyBufferRect(queue, from, to, from_origin, to_origin, region,
                                                                      from_row_pitch, from_slice_pitch, to_row_pitch,
                                                                      to_slice_pitch, EVENT_ARGUMENTS(command)));
}

#define IMAGE_PART_PARAMETERS const size_t *origin, const size_t *region, size_t row_pitch, size_t slice_pitch
#define IMAGE_PART origin, region, row_pitch, slice_pitch

static void decode_host_image(Command *command, Operand *device_side, Operand *host_side, cl_mem image,
                              const void *host, IMAGE_PART_PARAMETERS) {
  decode_image(command, device_side, image, origin);
  command_set_address_operand(command, host_side, host, 1);
  host_side->layout = (Layout){.row_pitch = row_pitch, .slice_pitch = slice_pitch};
  decode_region(command, region);
}

static cl_int CL_API_CALL read_image(cl_command_queue queue, cl_mem image, cl_bool blocking, IMAGE_PART_PARAMETERS,
                                     void *host, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueReadImage");
  decode_host_image(&command, &command.call.from, &command.call.to, image, host, IMAGE_PART);
  command.call.blocking = blocking;
  command_prepare(&command);
  return FORWARD_COMMAND(
      &command, downstream.clEnqueueReadImage(queue, image, blocking, IMAGE_PART, host, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL write_image(cl_command_queue queue, cl_mem image, cl_bool blocking, IMAGE_PART_PARAMETERS,
                                      const void *host, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueWriteImage");
  decode_host_image(&command, &command.call.to, &command.call.from, image, host, IMAGE_PART);
  command.call.blocking = blocking;
  command_prepare(&command);
  return FORWARD_COMMAND(
      &command, downstream.clEnqueueWriteImage(queue, image, blocking, IMAGE_PART, host, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_origin,
                                     const size_t *to_origin, const size_t *region, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueCopyImage");
  decode_image(&command, &command.call.from, from, from_origin);
  decode_image(&command, &command.call.to, to, to_origin);
  decode_region(&command, region);
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region,
                                                                 EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL copy_image_to_buffer(cl_command_queue queue, cl_mem image, cl_mem buffer,
                                               const size_t *origin, const size_t *region, size_t offset,
                                               EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueCopyImageToBuffer");
  decode_image(&command, &command.call.from, image, origin);
  decode_range(&command, &command.call.to, buffer, offset, 0);
  decode_region(&command, region);
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset,
                                                                         EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL copy_buffer_to_image(cl_command_queue queue, cl_mem buffer, cl_mem image, size_t offset,
                                               const size_t *origin, const size_t *region, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueCopyBufferToImage");
  decode_range(&command, &command.call.from, buffer, offset, 0);
  decode_image(&command, &command.call.to, image, origin);
  decode_region(&command, region);
  command_prepare(&command);
  return FORWARD_COMMAND(&command, downstream.clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region,
                                                                         EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL fill_image(cl_command_queue queue, cl_mem image, const void *colour, const size_t origin[3],
                                     const size_t region[3], EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_FILL, "clEnqueueFillImage");
  command.pattern = colour;
  decode_image(&command, &command.call.to, image, origin);
  decode_region(&command, region);
  command_prepare(&command);
  return FORWARD_COMMAND(&command,
                         downstream.clEnqueueFillImage(queue, image, colour, origin, region, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL copy_svm(cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t size,
                                   EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_TRANSFER, "clEnqueueSVMMemcpy");
  command.call.blocking = blocking;
  command.call.region[0] = size;
  command_set_address_operand(&command, &command.call.from, from, size);
  command_set_address_operand(&command, &command.call.to, to, size);
  command_prepare(&command);
  return FORWARD_COMMAND(&command,
                         downstream.clEnqueueSVMMemcpy(queue, blocking, to, from, size, EVENT_ARGUMENTS(command)));
}

static cl_int CL_API_CALL fill_svm(cl_command_queue queue, void *to, const void *pattern, size_t pattern_size,
                                   size_t size, EVENT_PARAMETERS) {
  Command command;
  BEGIN_COMMAND(&command, OPERATION_FILL, "clEnqueueSVMMemFill");
  command.call.to.memory_region = find_memory_region(to, size);
  command.call.region[0] = size;
  command.call.pattern_size = pattern_size;
  command.pattern = pattern;
  command.is_opaque = command.call.to.memory_region.memory->kind != MEMORY_SVM;
  if (command.is_opaque) RUN_HOOKS(untracked_access, UNTRACKED_SYSTEM_SVM);
  command_prepare(&command);
  return FORWARD_COMMAND(
      &command, downstream.clEnqueueSVMMemFill(queue, to, pattern, pattern_size, size, EVENT_ARGUMENTS(command)));
}

void intercept_transfers(cl_icd_dispatch *table) {
  table->clEnqueueReadBuffer = read_buffer;
  table->clEnqueueWriteBuffer = write_buffer;
  table->clEnqueueCopyBuffer = copy_buffer;
  table->clEnqueueFillBuffer = fill_buffer;
  table->clEnqueueReadBufferRect = read_rect;
  table->clEnqueueWriteBufferRect = write_rect;
  table->clEnqueueCopyBufferRect = copy_rect;
  table->clEnqueueReadImage = read_image;
  table->clEnqueueWriteImage = write_image;
  table->clEnqueueCopyImage = copy_image;
  table->clEnqueueCopyImageToBuffer = copy_image_to_buffer;
  table->clEnqueueCopyBufferToImage = copy_buffer_to_image;
  table->clEnqueueFillImage = fill_image;
  table->clEnqueueSVMMemcpy = copy_svm;
  table->clEnqueueSVMMemFill = fill_svm;
}
