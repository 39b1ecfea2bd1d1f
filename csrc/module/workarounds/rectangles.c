/* Workarounds for rectangles that a driver rejects or transfers wrongly. */
#include "module/commands/rectangle.h"
#include "module/workarounds/workarounds.h"

[[nodiscard]] static cl_int transfer_by_rows(Command *command, const RectangleSide *from, const RectangleSide *to,
                                             char *data) {
  const size_t *region = command->call.region;
  cl_command_queue queue = command->handle;
  cl_int status = CL_SUCCESS;
  for (size_t row = 0; row < region[1] * region[2] && status == CL_SUCCESS; row++) {
    const size_t at[3] = {0, row % region[1], row / region[1]};
    size_t source = layout_get_offset(&from->layout, at), destination = layout_get_offset(&to->layout, at);
    if (row) command_chain_next(command);
    if (!from->handle)
      status = driver.clEnqueueWriteBuffer(queue, to->handle, CL_FALSE, destination, region[0], data + source,
                                           EVENTS(command));
    else if (!to->handle)
      status = driver.clEnqueueReadBuffer(queue, from->handle, CL_FALSE, source, region[0], data + destination,
                                          EVENTS(command));
    else
      status =
          driver.clEnqueueCopyBuffer(queue, from->handle, to->handle, source, destination, region[0], EVENTS(command));
  }
  return status;
}

/* Two sub-buffers that are replaced by one parent may differ in pitch, which OpenCL rejects within a buffer. */
static bool needs_rows(Command *command, const RectangleSide *from, const RectangleSide *to) {
  if (!from->handle || !to->handle) return command_apply_workaround(command, WORKAROUND_HOST_RECTANGLE_BY_ROWS);
  return from->handle == to->handle &&
         (from->layout.row_pitch != to->layout.row_pitch || from->layout.slice_pitch != to->layout.slice_pitch);
}

/* clbuf has checked the shape exactly, and some drivers check it roughly. */
static bool is_shape_rejected(cl_int status) { return status == CL_INVALID_VALUE || status == CL_MEM_COPY_OVERLAP; }

[[nodiscard]] static cl_int enqueue_with_retry(Command *command, const RectangleSide *from, const RectangleSide *to,
                                               char *data) {
  if (needs_rows(command, from, to)) return transfer_by_rows(command, from, to, data);
  cl_int status = enqueue_rectangle(command, from, to, data);
  if (!is_shape_rejected(status) || !command_apply_workaround(command, WORKAROUND_REFUSED_RECTANGLE_BY_ROWS))
    return status;
  RectangleSide source = *from, destination = *to;
  source.arguments = from->layout;
  destination.arguments = to->layout;
  status = enqueue_rectangle(command, &source, &destination, data);
  return is_shape_rejected(status) ? transfer_by_rows(command, from, to, data) : status;
}

void install_rectangle_hooks(Context *context) { context->command_hooks->enqueue_rectangle = enqueue_with_retry; }
