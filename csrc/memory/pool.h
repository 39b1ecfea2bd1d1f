/* The process's worker threads. They start on demand, and sleep once no job has come for 200 us. */
#ifndef CLBUF_MEMORY_POOL_H
#define CLBUF_MEMORY_POOL_H

#include "base/base.h"

enum { POOL_MAX_WORKERS = 16 };

typedef void PoolTask(void *job, size_t worker);

/* The processors that the calling thread may use, up to POOL_MAX_WORKERS. */
size_t pool_get_worker_count(void);

/* Calls `task` as worker 0 here, and as up to `workers - 1` others on threads. A thread that has
 * not woken when worker 0 returns is left out, so tasks must claim their chunks as they go. */
void pool_run(size_t workers, PoolTask *task, void *job);

/* One iteration of a spin loop in which a task waits for another. `spins` counts from 1. */
void pool_spin_wait(unsigned spins);

#endif
