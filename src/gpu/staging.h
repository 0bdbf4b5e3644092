/* Copying between ordinary and pinned memory. */
#ifndef CONV_GPU_STAGING_H
#define CONV_GPU_STAGING_H

#include "core/array.h"

/* As array_copy(), but past the processor's caches: the device reads memory faster than it reads
 * them, and a line that is written whole need not be fetched first. */
void staging_copy(thread_pool *pool, const array *from, const array *to);

#endif
