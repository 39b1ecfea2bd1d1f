#include "transfer/staging.h"

#include "driver/workarounds.h"
#include "memory/loops.h"
#include "memory/pool.h"

/* The transfer's bytes are packed into a window of pinned memory, and wrap around if they exceed it. The host side is
 * split into small blocks, which the workers copy in order. The device side is split into chunks, one command each,
 * which the calling thread enqueues. It also copies blocks while few workers have started.
 *
 * Every offset here counts the transfer's packed bytes. */

constexpr size_t BLOCK_SIZE = 64 * KIB;
constexpr size_t MAX_CHUNK_SIZE = 4 * MIB;
constexpr size_t MAX_IN_FLIGHT = 8;
constexpr size_t BLOCKS_PER_RING = RING_BYTES / BLOCK_SIZE + 2;
constexpr size_t WORKERS_WITHOUT_CALLER = 5;
constexpr size_t WINDOW_ALIGNMENT = 4096;

typedef struct {
  cl_event event;
  size_t end;
} Chunk;

typedef struct {
  Transfer transfer;
  size_t size, window_size;
  char *memory;
  alignas(64) atomic_size_t ready_end; /* Blocks that end at or before this offset may be copied. */
  atomic_size_t worker_count;
  atomic_bool has_failed;
  alignas(64) atomic_size_t next_offset;
  /* Each block's end offset is stored here once it is copied. */
  alignas(64) atomic_size_t block_ends[BLOCKS_PER_RING];

  /* Only the calling thread uses the rest. */
  alignas(64) size_t copied, enqueued;
  Chunk chunks[MAX_IN_FLIGHT];
  size_t chunks_begun, chunks_ended;
  cl_int status;
} Job;

/* The window is a multiple of the slice or row size if possible, so that wraparound does not fragment a chunk. */
static size_t get_window_size(const Transfer *transfer) {
  size_t row = transfer->region[0], slice = row * transfer->region[1];
  size_t unit = slice <= MAX_CHUNK_SIZE ? slice
                : row <= MAX_CHUNK_SIZE ? row
                : transfer->image       ? transfer->image->pixel_size
                                        : 1;
  return min_size(transfer_get_size(transfer), RING_BYTES / unit * unit);
}

/* The chunk at `start` that is contiguous in the window. */
static Transfer get_window_chunk(const Job *job, size_t start, size_t max_bytes) {
  return transfer_get_chunk(&job->transfer, start, min_size(max_bytes, job->window_size - start % job->window_size));
}

static HostRows get_staged_rows(const Job *job, size_t start, const Transfer *part) {
  return make_packed_rows(job->memory + start % job->window_size, part->region);
}

static atomic_size_t *get_block_end(Job *job, size_t start) {
  return &job->block_ends[start / BLOCK_SIZE % BLOCKS_PER_RING];
}

/* Returns false if no block is ready. */
static bool copy_next_block(Job *job) {
  size_t start = job->next_offset, end;
  do {
    end = start + min_size(BLOCK_SIZE, job->size - start);
    if (end == start || end > job->ready_end) return false;
  } while (!atomic_compare_exchange_weak(&job->next_offset, &start, end));
  for (size_t offset = start; offset < end;) {
    Transfer part = get_window_chunk(job, offset, end - offset);
    transfer_copy_rows(&part, get_staged_rows(job, offset, &part), true);
    offset += transfer_get_size(&part);
  }
  get_loops()->fence();
  *get_block_end(job, start) = end;
  return true;
}

static void copy_remaining_blocks(Job *job) {
  for (unsigned spins = 1; job->next_offset < job->size && !job->has_failed; spins++)
    if (!copy_next_block(job)) pool_spin_wait(spins);
}

/* Returns the offset up to which all blocks are copied. */
static size_t advance_copied_offset(Job *job) {
  for (size_t end; (end = *get_block_end(job, job->copied)) > job->copied;) job->copied = end;
  return job->copied;
}

/* With enough workers, copying a block would only delay the caller's next driver call. */
static bool copy_block_on_caller(Job *job) {
  return job->worker_count < WORKERS_WITHOUT_CALLER && copy_next_block(job);
}

[[nodiscard]] static bool record_status(Job *job, cl_int status) {
  if (status == CL_SUCCESS) return true;
  if (!job->has_failed) job->status = status;
  job->has_failed = true;
  return false;
}

/* Nothing overlaps with the first chunk of an upload or the last of a download, so those are small. The others are
 * progressively larger, since a command costs an H100 as much as transferring half a MiB. */
static Transfer get_next_chunk(const Job *job) {
  size_t remaining = job->size - job->enqueued, unit = job->transfer.image ? job->transfer.image->pixel_size : 1;
  size_t chunk_size = min_size(MAX_CHUNK_SIZE, 512 * KIB + (job->transfer.to_device ? job->enqueued : remaining / 3));
  if (remaining <= chunk_size + chunk_size / 4) chunk_size = remaining;
  Transfer chunk = get_window_chunk(job, job->enqueued, chunk_size / unit * unit);
  chunk.host = get_staged_rows(job, job->enqueued, &chunk);
  return chunk;
}

/* A rectangle that the driver wrongly rejects is halved recursively, at worst into rows. The queue is in order, so the
 * last part's event represents all. */
[[nodiscard]] static cl_int enqueue_chunk(const Transfer *chunk, cl_event *event) {
  cl_int status = transfer_enqueue(chunk, CL_FALSE, 0, nullptr, event);
  if (status != CL_INVALID_VALUE || chunk->image || chunk->region[1] * chunk->region[2] == 1 ||
      !device_needs_workaround(chunk->device, WORKAROUND_REFUSED_RECTANGLE_BY_ROWS))
    return status;
  size_t size = transfer_get_size(chunk);
  Transfer first = transfer_get_chunk(chunk, 0, size / 2),
           second = transfer_get_chunk(chunk, transfer_get_size(&first), size);
  status = enqueue_chunk(&first, nullptr);
  return status == CL_SUCCESS ? enqueue_chunk(&second, event) : status;
}

static size_t count_in_flight(const Job *job) { return job->chunks_begun - job->chunks_ended; }

static void begin_chunk(Job *job, const Transfer *part) {
  Chunk *chunk = &job->chunks[job->chunks_begun % MAX_IN_FLIGHT];
  if (!record_status(job, enqueue_chunk(part, &chunk->event))) return;
  chunk->end = job->enqueued += transfer_get_size(part);
  job->chunks_begun++;
  (void)record_status(job, driver.clFlush(part->queue));
}

/* Waits for the oldest chunk. That frees its range of the window in an upload, and fills it in a download. */
static void end_chunk(Job *job) {
  const Chunk *chunk = &job->chunks[job->chunks_ended++ % MAX_IN_FLIGHT];
  if (record_status(job, driver.clWaitForEvents(1, &chunk->event)))
    job->ready_end = multiply_add(job->transfer.to_device, job->window_size, chunk->end);
  driver.clReleaseEvent(chunk->event);
}

static void run_idle_callback(const Job *job) {
  if (job->transfer.while_waiting && !job->has_failed) job->transfer.while_waiting(job->transfer.argument);
}

static void run_upload(Job *job) {
  while (job->enqueued < job->size && !job->has_failed) {
    Transfer chunk = get_next_chunk(job);
    for (unsigned spins = 1; advance_copied_offset(job) < job->enqueued + transfer_get_size(&chunk); spins++)
      if (!copy_block_on_caller(job)) pool_spin_wait(spins);
    if (count_in_flight(job) == MAX_IN_FLIGHT) end_chunk(job);
    begin_chunk(job, &chunk);
  }
  run_idle_callback(job);
}

/* Returns false if no chunk remains, or the window has no space for it. */
static bool request_chunk(Job *job) {
  if (job->enqueued == job->size || count_in_flight(job) == MAX_IN_FLIGHT) return false;
  Transfer chunk = get_next_chunk(job);
  if (job->enqueued + transfer_get_size(&chunk) - advance_copied_offset(job) > job->window_size) return false;
  begin_chunk(job, &chunk);
  return true;
}

static void run_download(Job *job) {
  while (request_chunk(job)) {
  }
  run_idle_callback(job);
  for (unsigned spins = 1; job->ready_end < job->size && !job->has_failed; spins++) {
    if (request_chunk(job) || copy_block_on_caller(job)) continue;
    if (count_in_flight(job)) end_chunk(job);
    else pool_spin_wait(spins);
  }
  copy_remaining_blocks(job);
}

static void run_worker(void *argument, size_t worker) {
  Job *job = argument;
  if (worker == 0) {
    (job->transfer.to_device ? run_upload : run_download)(job);
    return;
  }
  job->worker_count++;
  copy_remaining_blocks(job);
}

/* Measured on H100 machines with 16 cores: in an upload, twelve workers keep ahead of the link, and more slow the link
 * down. In a long download the driver needs processors of its own. */
static size_t select_worker_count(const Job *job) {
  return job->transfer.to_device ? 12 : job->size > job->window_size ? POOL_MAX_WORKERS - 2 : POOL_MAX_WORKERS;
}

cl_int transfer_through_ring(const Transfer *transfer, StagingRing *ring) {
  Job job = {.transfer = *transfer, .size = transfer_get_size(transfer), .window_size = get_window_size(transfer)};
  job.transfer.queue = ring->queue;
  if (!is_within_bounds(ring->next, job.window_size, RING_BYTES)) ring->next = 0;
  job.memory = ring->pinned.data + ring->next;
  ring->next += (job.window_size + WINDOW_ALIGNMENT - 1) / WINDOW_ALIGNMENT * WINDOW_ALIGNMENT;
  /* The first chunk of a download overlaps with the workers' startup. */
  if (transfer->to_device) job.ready_end = job.window_size;
  else request_chunk(&job);
  pool_run(select_worker_count(&job), run_worker, &job);
  while (count_in_flight(&job)) end_chunk(&job);
  /* The window will be reused, so no command may still access it. */
  if (job.has_failed) (void)RETRY_ONCE(driver.clFinish(ring->queue));
  return job.status;
}
