#include "os/memory.h"

#include <stdlib.h>
#include <sys/mman.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "base/numbers.h"

enum { CACHE_LINE = 64 };

void *memory_allocate_samples(size_t bytes) {
    return memory_allocate_aligned(CACHE_LINE, bytes);
}

void *memory_allocate_aligned(size_t alignment, size_t bytes) {
    size_t whole = (bytes + alignment - 1) / alignment * alignment;
    return whole < bytes ? NULL : aligned_alloc(alignment, whole);
}

void memory_free_aligned(void *memory) {
    free(memory);
}

void *memory_map(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void memory_unmap(void *memory, size_t bytes) {
    munmap(memory, bytes);
}

void memory_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

void memory_map_large_blocks(void) {
#ifdef M_MMAP_THRESHOLD
    mallopt(M_MMAP_THRESHOLD, 128 * KIB);
#endif
}
