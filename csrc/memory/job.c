#include "memory/job.h"

#include <sys/mman.h>

#include "memory/pool.h"

/* Chunks are assigned round-robin. Each worker drains its own queue first, whose memory may still be in its cache from
 * an earlier job, and then steals from the others, so that a late thread delays nothing. */
typedef struct {
  Job *job;
  size_t count;
  atomic_size_t claimed[POOL_MAX_WORKERS];
} WorkQueues;

static char *get_page_start(char *byte) { return (char *)align_down_to_page((uintptr_t)byte); }

static bool is_page_absent(char *byte) {
  unsigned char resident;
  return mincore(get_page_start(byte), 1, &resident) == 0 && !(resident & 1);
}

/* One call for many pages costs far less than a fault for each. */
void prefault_pages(char *data, size_t size) { madvise(get_page_start(data), size, MADV_POPULATE_WRITE); }

static void drain_queue(WorkQueues *queues, size_t queue) {
  Job *job = queues->job;
  size_t chunk_count = (job->size - 1) / job->chunk_size + 1;
  for (size_t chunk; (chunk = atomic_fetch_add(&queues->claimed[queue], 1) * queues->count + queue) < chunk_count;) {
    size_t offset = chunk * job->chunk_size, size = min_size(job->chunk_size, job->size - offset);
    if (job->needs_prefault) prefault_pages(job->to + offset, size);
    job->process_chunk(job, offset, size);
  }
}

static void drain_queues(void *argument, size_t worker) {
  WorkQueues *queues = argument;
  for (size_t i = 0; i < queues->count; i++) drain_queue(queues, (worker + i) % queues->count);
  if (queues->job->size >= MIN_STREAMING_SIZE) get_loops()->fence();
}

/* Returns roughly how many bytes pass through the cache: a small field brings its whole cache line. */
static size_t estimate_traffic(const StridedArray *array, size_t size) {
  if (!array || !array->rank) return size;
  size_t stride = min_size(array->dimensions[array->rank - 1].stride, 64);
  return multiply_add(size, max_size(stride / array->element_size, 1), 0);
}

void run_job(Job *job) {
  job->needs_prefault =
      job->writes && !job->target && job->size >= 4 * BULK_BYTES_PER_WORKER && is_page_absent(job->to + job->size / 2);
  if (!job->chunk_size) job->chunk_size = BULK_CHUNK_SIZE;
  if (job->size <= job->chunk_size) {
    job->process_chunk(job, 0, job->size);
    return;
  }
  size_t traffic = max_size(estimate_traffic(job->source, job->size), estimate_traffic(job->target, job->size));
  size_t workers = traffic / max_size(job->chunk_size, BULK_BYTES_PER_WORKER);
  WorkQueues queues = {.job = job, .count = workers < 2 ? 1 : min_size(workers, pool_get_worker_count())};
  pool_run(queues.count, drain_queues, &queues);
}

void set_destination(Job *job, const StridedArray *array) {
  job->writes = true;
  if (array->rank) job->target = array;
  else job->to = array->base;
}

void record_difference(Job *job, size_t offset) {
  size_t best = job->first_difference;
  while (offset < best && !atomic_compare_exchange_weak(&job->first_difference, &best, offset)) {
  }
}
