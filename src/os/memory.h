/* Memory beyond what malloc() offers. Each allocation gives NULL when it fails. */
#ifndef CONV_OS_MEMORY_H
#define CONV_OS_MEMORY_H

#include <stddef.h>
#include <stdint.h>

/* For free(). It starts on a cache line where the system's free() allows that, so the caller may
 * rely on it for speed alone. */
void *memory_allocate_samples(size_t bytes);

/* The alignment is a power of two. */
void *memory_allocate_aligned(size_t alignment, size_t bytes);
void memory_free_aligned(void *memory);

/* Whole pages, which go back to the system when they are unmapped. */
void *memory_map(size_t bytes);
void memory_unmap(void *memory, size_t bytes);

/* A new nameless file of zeros in the folder for temporary files. Its room is taken now, so that a
 * full disk cannot end the process later. A failure leaves its cause in errno. */
void *memory_map_scratch(int64_t bytes);
void memory_unmap_scratch(void *memory, int64_t bytes);
/* Gives back the memory that its pages take. They return from the file when they are used. */
void memory_shed_scratch(void *memory, int64_t bytes);

/* Hints, which a system may ignore. */
void memory_prefer_huge_pages(void *memory, size_t bytes);
/* malloc() should map every large block from now on, and not cut it from its heap. */
void memory_map_large_blocks(void);

#endif
