/* A thread pool. Threads start when first needed. */
#ifndef CONV_BASE_POOL_H
#define CONV_BASE_POOL_H

#include "base/watch.h"

typedef struct thread_pool thread_pool;
typedef void pool_task(void *argument, int index);

/* `threads` counts the calling thread. Returns NULL when out of memory. */
thread_pool *pool_create(int threads);
void pool_destroy(thread_pool *pool);
int pool_threads(const thread_pool *pool); /* 1 without a pool */

/* Calls task(argument, 0 .. count - 1), starting them in order, and returns when all are done. The
 * caller works too. Several threads may call this at once, and so may a task. Without a pool, the
 * caller does it all. */
void pool_run(thread_pool *pool, int count, pool_task *task, void *argument);

/* The same, and the caller keeps asking the watch while it waits for the other threads. */
void pool_run_watched(thread_pool *pool, int count, pool_task *task, void *argument, watch asked);

#endif
