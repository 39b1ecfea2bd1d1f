/* A thread pool for the benchmark's plain C. Like clbuf's workers, the threads start once and spin for 200 us before
 * they sleep. Each processes an equal partition of the bytes. */
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

static constexpr int MAX_THREAD_COUNT = 16;
static constexpr size_t PAGE_BYTES = 4096;
static constexpr size_t MIN_PARALLEL_SIZE = 1 << 20;

typedef struct {
  alignas(64) size_t offset;
  size_t size;
  double result;
} Partition;

static struct {
  pthread_mutex_t lock;
  pthread_cond_t job_available;
  size_t count;
  void (*work)(Partition *);
  Partition partitions[MAX_THREAD_COUNT];
  atomic_size_t job_count, pending_count;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER, .job_available = PTHREAD_COND_INITIALIZER};

static double get_seconds() {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void *run_worker(void *partition) {
  for (size_t completed_count = 0;; completed_count++) {
    for (double deadline = get_seconds() + 200e-6; pool.job_count == completed_count && get_seconds() < deadline;) {
    }
    if (pool.job_count == completed_count) {
      pthread_mutex_lock(&pool.lock);
      while (pool.job_count == completed_count) pthread_cond_wait(&pool.job_available, &pool.lock);
      pthread_mutex_unlock(&pool.lock);
    }
    pool.work(partition);
    pool.pending_count--;
  }
  return nullptr;
}

static void start_pool() {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  pool.count = CPU_COUNT(&allowed) < MAX_THREAD_COUNT ? (size_t)CPU_COUNT(&allowed) : MAX_THREAD_COUNT;
  pthread_t thread;
  for (size_t i = 1; i < pool.count; i++) pthread_create(&thread, nullptr, run_worker, &pool.partitions[i]);
}

/* One thread is faster for a small size. */
static void run_parallel(void (*work)(Partition *), size_t size) {
  if (!pool.count) start_pool();
  size_t count = size < MIN_PARALLEL_SIZE ? 1 : pool.count, partition_size = size / count / PAGE_BYTES * PAGE_BYTES;
  for (size_t i = 0; i < count; i++)
    pool.partitions[i] = (Partition){i * partition_size, i + 1 < count ? partition_size : size - i * partition_size, 0};
  if (count > 1) {
    pool.work = work;
    pool.pending_count = count - 1;
    pthread_mutex_lock(&pool.lock);
    pool.job_count++;
    pthread_mutex_unlock(&pool.lock);
    pthread_cond_broadcast(&pool.job_available);
  }
  work(&pool.partitions[0]);
  while (pool.pending_count) sched_yield();
}
