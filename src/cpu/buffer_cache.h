/* Working memory that one run leaves to the next, whose pages then need not fault again. */
#ifndef CONV_CPU_BUFFER_CACHE_H
#define CONV_CPU_BUFFER_CACHE_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Starts as NULL. Any number of threads may use it. */
typedef _Atomic(void *) buffer_cache;

/* Memory that starts on a cache line and holds anything, or NULL. It is no larger than `bytes` or
 * `most_bytes`, whichever is more. */
void *buffer_cache_acquire(buffer_cache *cache, int64_t bytes, int64_t most_bytes);

/* Whether so much memory is never kept, and so comes fresh from the system. */
bool buffer_cache_gives_zeros(int64_t bytes);

/* Keeps the memory if it is small, and frees it otherwise. With NULL, frees what was kept. */
void buffer_cache_release(buffer_cache *cache, void *memory);

#endif
