#include "memory/pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

/* An idle thread spins for this long before it sleeps. The last chunks of a job end within
 * microseconds of each other, and jobs often come in a row, both sooner than a sleeper would wake. */
static const double SPIN_SECONDS = 200e-6;

/* Querying the affinity mask is a system call, so the result is cached for this long. */
static const double AFFINITY_SECONDS = 1e-3;

constexpr size_t SPINS_PER_YIELD = 2048;

/* One word counts both a job's free worker slots and its busy threads, so that a thread acquires a slot
 * atomically. No lock is involved, since threads that wake together would contend for it. */
enum { ONE_SLOT = 1, ONE_BUSY = 1 << 8, SLOT_MASK = ONE_BUSY - 1 };

typedef struct {
  atomic_bool is_acquired; /* One job runs at a time, and a caller that finds the pool busy runs single-threaded. */
  pthread_t threads[POOL_MAX_WORKERS];
  size_t thread_count;
  cpu_set_t affinity;
  PoolTask *task;
  void *job;
  alignas(64) atomic_uint state;
  alignas(64) atomic_uint jobs_posted;
  atomic_uint watching;
  atomic_bool caller_sleeps;
} Pool;

static Pool pool;

/* A forked child has none of its parent's threads, so it starts again with an empty pool. */
static void reset_pool(void) { pool = (Pool){0}; }
[[gnu::constructor]] static void register_fork_handler(void) { pthread_atfork(nullptr, nullptr, reset_pool); }

static void futex_wait(atomic_uint *word, unsigned value) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0);
}

static void futex_wake(atomic_uint *word, size_t count) {
  syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, (int)count, nullptr, nullptr, 0);
}

/* Returns the worker's number, or 0 if no slot is free. */
static size_t acquire_slot(void) {
  for (unsigned state = pool.state; state & SLOT_MASK;)
    if (atomic_compare_exchange_weak(&pool.state, &state, state - ONE_SLOT + ONE_BUSY)) return state & SLOT_MASK;
  return 0;
}

static size_t spin_for_slot(void) {
  size_t worker;
  double deadline = get_monotonic_seconds() + SPIN_SECONDS;
  for (unsigned spins = 1; !(worker = acquire_slot()) && get_monotonic_seconds() < deadline; spins++)
    pool_spin_wait(spins);
  return worker;
}

static size_t wait_for_slot(void) {
  for (;;) {
    unsigned sequence = pool.jobs_posted;
    size_t worker = acquire_slot();
    if (worker) return worker;
    futex_wait(&pool.jobs_posted, sequence);
  }
}

static void *run_worker(void *) {
  for (size_t worker = 0;;) {
    if (!worker) worker = wait_for_slot();
    pool.task(pool.job, worker);
    pool.watching++;
    if (atomic_fetch_sub(&pool.state, ONE_BUSY) == ONE_BUSY && pool.caller_sleeps) futex_wake(&pool.state, 1);
    worker = spin_for_slot();
    pool.watching--;
  }
  return nullptr;
}

static const cpu_set_t *get_allowed_processors(void) {
  static thread_local cpu_set_t allowed;
  static thread_local double expiry_time;
  double now = get_monotonic_seconds();
  if (now < expiry_time) return &allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) CPU_ZERO(&allowed);
  expiry_time = now + AFFINITY_SECONDS;
  return &allowed;
}

size_t pool_get_worker_count(void) {
  return max_size(1, min_size((size_t)CPU_COUNT(get_allowed_processors()), POOL_MAX_WORKERS));
}

static void start_threads(size_t thread_count_needed) {
  if (pool.thread_count >= thread_count_needed) return;
  /* Signals are for the program's own threads, but a blocked fault would kill the process without its handler. */
  sigset_t all, previous_mask;
  sigfillset(&all);
  sigdelset(&all, SIGBUS);
  sigdelset(&all, SIGSEGV);
  pthread_sigmask(SIG_SETMASK, &all, &previous_mask);
  while (pool.thread_count < thread_count_needed &&
         pthread_create(&pool.threads[pool.thread_count], nullptr, run_worker, nullptr) == 0)
    pthread_detach(pool.threads[pool.thread_count++]);
  pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
  CPU_ZERO(&pool.affinity);
}

/* Workers get the caller's processors except its current one: the scheduler would
 * otherwise often wake a worker there, to wait until the caller had done all the work. */
static void set_worker_affinity(void) {
  cpu_set_t allowed = *get_allowed_processors();
  int current_processor = sched_getcpu();
  if (current_processor >= 0 && CPU_COUNT(&allowed) > 1) CPU_CLR(current_processor, &allowed);
  if (CPU_EQUAL(&allowed, &pool.affinity)) return;
  pool.affinity = allowed;
  for (size_t i = 0; i < pool.thread_count; i++) pthread_setaffinity_np(pool.threads[i], sizeof allowed, &allowed);
}

static void wait_for_workers(void) {
  atomic_fetch_and(&pool.state, ~(unsigned)SLOT_MASK);
  for (double deadline = get_monotonic_seconds() + SPIN_SECONDS; get_monotonic_seconds() < deadline;)
    if (!pool.state) return;
  pool.caller_sleeps = true;
  for (unsigned state; (state = pool.state);) futex_wait(&pool.state, state);
  pool.caller_sleeps = false;
}

void pool_run(size_t workers, PoolTask *task, void *job) {
  if (workers > 1) workers = min_size(workers, pool_get_worker_count());
  if (workers <= 1 || atomic_exchange(&pool.is_acquired, true)) {
    task(job, 0);
    return;
  }
  start_threads(workers - 1);
  set_worker_affinity();
  pool.task = task;
  pool.job = job;
  pool.state = (unsigned)(workers - 1) * ONE_SLOT;
  pool.jobs_posted++;
  size_t spinning_count = pool.watching;
  if (workers - 1 > spinning_count) futex_wake(&pool.jobs_posted, workers - 1 - spinning_count);
  task(job, 0);
  wait_for_workers();
  pool.is_acquired = false;
}

void pool_spin_wait(unsigned spins) {
#ifdef __SSE2__
  __builtin_ia32_pause();
#endif
  /* The awaited thread may have lost its processor to this one. */
  if (spins % SPINS_PER_YIELD == 0) sched_yield();
}
