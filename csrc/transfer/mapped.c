#include "transfer/mapped.h"

#include <stdatomic.h>

#include "memory/bulk.h"
#include "memory/loops.h"
#include "memory/pool.h"

typedef struct {
  const Transfer *transfer;
  Transfer mapped; /* The same transfer with the mapping as its host side, so that both split into equal chunks. */
  atomic_size_t next_offset;
} Job;

static void copy_blocks(void *argument, size_t) {
  Job *job = argument;
  size_t size = transfer_get_size(job->transfer);
  for (size_t offset; (offset = atomic_fetch_add(&job->next_offset, BULK_CHUNK_SIZE)) < size;)
    for (size_t end = min_size(offset + BULK_CHUNK_SIZE, size); offset < end;) {
      Transfer chunk = transfer_get_chunk(job->transfer, offset, end - offset);
      transfer_copy_rows(&chunk, transfer_get_chunk(&job->mapped, offset, end - offset).host,
                         size >= MIN_STREAMING_SIZE);
      offset += transfer_get_size(&chunk);
    }
  get_loops()->fence();
}

static void copy_on_threads(const Transfer *transfer, HostRows mapped) {
  size_t size = transfer_get_size(transfer);
  Job job = {.transfer = transfer, .mapped = *transfer};
  job.mapped.host = mapped;
  if (size > transfer->region[0]) pool_run(size / BULK_BYTES_PER_WORKER, copy_blocks, &job);
  else if (transfer->to_device) bulk_copy(mapped.first, transfer->host.first, size);
  else bulk_copy(transfer->host.first, mapped.first, size);
}

static HostRows map_buffer(const Transfer *transfer, cl_map_flags access, cl_int *status) {
  Extent bytes = transfer_get_extent(transfer);
  /* The bytes between the rows must keep their contents. */
  if (transfer->to_device && bytes.width) access = CL_MAP_WRITE;
  char *first = driver.clEnqueueMapBuffer(transfer->queue, transfer->memory, CL_TRUE, access, bytes.bounds.start,
                                          bytes.bounds.end - bytes.bounds.start, 0, nullptr, nullptr, status);
  return (HostRows){first, transfer->layout.row_pitch, transfer->layout.slice_pitch};
}

static HostRows map_image(const Transfer *transfer, cl_map_flags access, cl_int *status) {
  const size_t region[3] = {transfer->region[0] / transfer->image->pixel_size, transfer->region[1],
                            transfer->region[2]};
  size_t row_pitch = 0, slice_pitch = 0;
  char *first = driver.clEnqueueMapImage(transfer->queue, transfer->memory, CL_TRUE, access, transfer->layout.origin,
                                         region, &row_pitch, &slice_pitch, 0, nullptr, nullptr, status);
  Layout layout = get_image_host_layout(transfer->image, row_pitch, slice_pitch);
  return (HostRows){first, layout.row_pitch, layout.slice_pitch};
}

cl_int transfer_through_mapping(const Transfer *transfer) {
  cl_int status;
  cl_map_flags access = transfer->to_device ? CL_MAP_WRITE_INVALIDATE_REGION : CL_MAP_READ;
  HostRows mapped = (transfer->image ? map_image : map_buffer)(transfer, access, &status);
  if (status != CL_SUCCESS) return status;
  copy_on_threads(transfer, mapped);
  cl_event unmapped;
  status = RETRY_ONCE(
      driver.clEnqueueUnmapMemObject(transfer->queue, transfer->memory, mapped.first, 0, nullptr, &unmapped));
  if (status != CL_SUCCESS) return status;
  status = driver.clWaitForEvents(1, &unmapped);
  driver.clReleaseEvent(unmapped);
  return status;
}
