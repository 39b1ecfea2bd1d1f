#include "transfer/transfer.h"

#include "memory/loops.h"

/* A cache line that is streamed in two parts is slow, and a shorter row would have too many of those. */
constexpr size_t MIN_STREAMED_ROW_SIZE = 1024;

void transfer_set_contiguous(Transfer *transfer, size_t offset, size_t size, char *host) {
  const size_t region[3] = {size, 1, 1};
  transfer_set_rectangle(transfer, &(Layout){{offset}, size, size}, region, make_packed_rows(host, region));
}

static bool has_gaps(const size_t region[3], size_t row_pitch, size_t slice_pitch) {
  return (region[1] > 1 && row_pitch != region[0]) || (region[2] > 1 && slice_pitch != region[0] * region[1]);
}

void transfer_set_rectangle(Transfer *transfer, const Layout *layout, const size_t region[3], HostRows host) {
  transfer->image = nullptr;
  transfer->layout = *layout;
  transfer->host = host;
  memcpy(transfer->region, region, sizeof transfer->region);
  bool is_contiguous =
      !has_gaps(region, layout->row_pitch, layout->slice_pitch) && !has_gaps(region, host.row_pitch, host.slice_pitch);
  if (is_contiguous && region[1] * region[2] > 1)
    transfer_set_contiguous(transfer, transfer_get_extent(transfer).bounds.start, transfer_get_size(transfer),
                            host.first);
}

void transfer_set_image(Transfer *transfer, const ImageShape *image, const size_t origin[3], const size_t region[3],
                        HostRows host) {
  transfer->image = image;
  transfer->layout = (Layout){.origin = {origin[0], origin[1], origin[2]}};
  transfer->host = host;
  memcpy(transfer->region, region, sizeof transfer->region);
  transfer->region[0] *= image->pixel_size;
}

Extent transfer_get_extent(const Transfer *transfer) {
  const Layout *layout = &transfer->layout;
  return make_rectangle_extent(layout_get_offset(layout, (size_t[3]){}), transfer->region, layout->row_pitch,
                               layout->slice_pitch);
}

Transfer transfer_get_chunk(const Transfer *transfer, size_t start, size_t max_bytes) {
  const size_t *region = transfer->region, slice = region[0] * region[1];
  const size_t x = start % region[0], y = start % slice / region[0], z = start / slice;
  Transfer chunk = *transfer;
  chunk.host.first += x + y * transfer->host.row_pitch + z * transfer->host.slice_pitch;
  chunk.layout.origin[0] += transfer->image ? x / transfer->image->pixel_size : x;
  chunk.layout.origin[1] += y;
  chunk.layout.origin[2] += z;
  chunk.region[0] = min_size(region[0] - x, max_bytes);
  chunk.region[1] = chunk.region[0] == region[0] ? min_size(region[1] - y, max_bytes / region[0]) : 1;
  chunk.region[2] = chunk.region[0] * chunk.region[1] == slice ? min_size(region[2] - z, max_bytes / slice) : 1;
  return chunk;
}

cl_int transfer_enqueue_image(const Transfer *transfer, const Layout *pitches, cl_bool blocking, cl_uint wait_count,
                              const cl_event *waits, cl_event *event) {
  const size_t region[3] = {transfer->region[0] / transfer->image->pixel_size, transfer->region[1],
                            transfer->region[2]};
  if (transfer->to_device)
    return driver.clEnqueueWriteImage(transfer->queue, transfer->memory, blocking, transfer->layout.origin, region,
                                      pitches->row_pitch, pitches->slice_pitch, transfer->host.first, wait_count, waits,
                                      event);
  return driver.clEnqueueReadImage(transfer->queue, transfer->memory, blocking, transfer->layout.origin, region,
                                   pitches->row_pitch, pitches->slice_pitch, transfer->host.first, wait_count, waits,
                                   event);
}

[[nodiscard]] static cl_int enqueue_rectangle(const Transfer *transfer, size_t offset, cl_bool blocking,
                                              cl_uint wait_count, const cl_event *waits, cl_event *event) {
  static const size_t HOST_ORIGIN[3] = {};
  Layout device_layout = layout_normalize_origin(&transfer->layout, offset);
  const HostRows *host = &transfer->host;
  if (transfer->to_device)
    return driver.clEnqueueWriteBufferRect(transfer->queue, transfer->memory, blocking, device_layout.origin,
                                           HOST_ORIGIN, transfer->region, device_layout.row_pitch,
                                           device_layout.slice_pitch, host->row_pitch, host->slice_pitch, host->first,
                                           wait_count, waits, event);
  return driver.clEnqueueReadBufferRect(transfer->queue, transfer->memory, blocking, device_layout.origin, HOST_ORIGIN,
                                        transfer->region, device_layout.row_pitch, device_layout.slice_pitch,
                                        host->row_pitch, host->slice_pitch, host->first, wait_count, waits, event);
}

cl_int transfer_enqueue(const Transfer *transfer, cl_bool blocking, cl_uint wait_count, const cl_event *waits,
                        cl_event *event) {
  if (transfer->image) {
    Layout pitches = get_image_call_pitches(transfer->image, transfer->host.row_pitch, transfer->host.slice_pitch);
    return transfer_enqueue_image(transfer, &pitches, blocking, wait_count, waits, event);
  }
  Extent bytes = transfer_get_extent(transfer);
  size_t offset = bytes.bounds.start, size = transfer_get_size(transfer);
  if (bytes.width || has_gaps(transfer->region, transfer->host.row_pitch, transfer->host.slice_pitch))
    return enqueue_rectangle(transfer, offset, blocking, wait_count, waits, event);
  if (transfer->to_device)
    return driver.clEnqueueWriteBuffer(transfer->queue, transfer->memory, blocking, offset, size, transfer->host.first,
                                       wait_count, waits, event);
  return driver.clEnqueueReadBuffer(transfer->queue, transfer->memory, blocking, offset, size, transfer->host.first,
                                    wait_count, waits, event);
}

void transfer_copy_rows(const Transfer *transfer, HostRows other, bool bypasses_cache) {
  const HostRows to = transfer->to_device ? other : transfer->host, from = transfer->to_device ? transfer->host : other;
  size_t width = transfer->region[0], rows = transfer->region[1], slices = transfer->region[2];
  if (!has_gaps(transfer->region, to.row_pitch, to.slice_pitch) &&
      !has_gaps(transfer->region, from.row_pitch, from.slice_pitch)) {
    width = transfer_get_size(transfer);
    rows = slices = 1;
  }
  const Loops *streaming = bypasses_cache && width >= MIN_STREAMED_ROW_SIZE ? get_loops() : nullptr;
  for (size_t z = 0; z < slices; z++)
    for (size_t y = 0; y < rows; y++) {
      char *destination = to.first + z * to.slice_pitch + y * to.row_pitch;
      const char *source = from.first + z * from.slice_pitch + y * from.row_pitch;
      if (streaming) streaming->stream(destination, source, width);
      else memcpy(destination, source, width);
    }
}
