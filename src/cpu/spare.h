/* Working memory that one run leaves to the next, whose pages then need not fault again. */
#ifndef CONV_CPU_SPARE_H
#define CONV_CPU_SPARE_H

#include <stdatomic.h>
#include <stdint.h>

/* Starts as NULL. Any number of threads may use it. */
typedef _Atomic(void *) spare_memory;

/* Memory that starts on a cache line and holds anything, or NULL. It is no larger than `bytes` or
 * `most_bytes`, whichever is more. */
void *spare_take(spare_memory *spare, int64_t bytes, int64_t most_bytes);

/* Keeps the memory if it is small, and frees it otherwise. With NULL, frees what was kept. */
void spare_give(spare_memory *spare, void *memory);

#endif
