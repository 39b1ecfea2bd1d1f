#include "model/call_transfer.h"

Transfer call_get_transfer(const Call *call, cl_command_queue queue, cl_mem memory, size_t start, char *host) {
  Transfer transfer = {
      .device = call->queue->device, .queue = queue, .memory = memory, .to_device = call->from.on_host};
  const Operand *host_side = transfer.to_device ? &call->from : &call->to,
                *device_side = transfer.to_device ? &call->to : &call->from;
  const ImageShape *image = device_side->memory_region.memory->image;
  char *first = host + host_side->bytes.bounds.start;
  HostRows rows = {first, host_side->layout.row_pitch, host_side->layout.slice_pitch};
  size_t offset = start + device_side->bytes.bounds.start;
  if (image) {
    transfer_set_image(&transfer, image, device_side->layout.origin, call->region, rows);
  } else if (call->is_rectangle) {
    Layout layout = layout_normalize_origin(&device_side->layout, offset);
    transfer_set_rectangle(&transfer, &layout, call->region, rows);
  } else {
    transfer_set_contiguous(&transfer, offset, call->bytes, first);
  }
  return transfer;
}
