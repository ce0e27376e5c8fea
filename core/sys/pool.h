/* A pool of threads with one operation: a parallel loop in which the caller works too. */
#ifndef SN_SYS_POOL_H
#define SN_SYS_POOL_H

#include "sennet.h"

#define SN_MAX_THREADS 1024

typedef struct sn_pool sn_pool;

/* `thread` is below the pool's thread count, and no two tasks run with the same one at once. */
typedef void sn_task_fn(const void *context, int64_t task, int thread);

/* Threads start on first need. If the system refuses some, the others do their share. */
sn_pool *sn_pool_create(const sn_allocator *allocator, int threads);
void sn_pool_destroy(sn_pool *pool);

/* Runs tasks 0 to count - 1, with denormals flushed to zero. Each thread starts on its own run of
 * neighbouring tasks and takes them in order, so task + 1 usually follows on the same thread. A
 * NULL pool runs them all on the caller, and so does a count of 1: only such a task may start a
 * loop of its own. */
void sn_parallel_for(sn_pool *pool, int64_t count, sn_task_fn *run, const void *context);
/* The same, but the tasks treat denormals as the caller does. */
void sn_parallel_for_with_denormals(sn_pool *pool, int64_t count, sn_task_fn *run,
                                    const void *context);

/* The time so far in loops that were shared among threads. */
double sn_pool_shared_seconds(const sn_pool *pool);

#endif
