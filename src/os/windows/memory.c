#include "os/memory.h"

#include <malloc.h>
#include <windows.h>

void *memory_allocate_samples(size_t bytes) {
    return malloc(bytes);
}

void *memory_allocate_aligned(size_t alignment, size_t bytes) {
    return _aligned_malloc(bytes, alignment);
}

void memory_free_aligned(void *memory) {
    _aligned_free(memory);
}

void *memory_map(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void memory_unmap(void *memory, size_t bytes) {
    (void)bytes;
    VirtualFree(memory, 0, MEM_RELEASE);
}

void memory_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
}

void memory_map_large_blocks(void) {
}
