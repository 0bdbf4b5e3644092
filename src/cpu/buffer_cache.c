#include "cpu/buffer_cache.h"

#include "base/numbers.h"
#include "cpu/level.h"
#include "os/memory.h"

/* Work that needs more takes far longer than its page faults, and an idle context stays small. */
#define MOST_KEPT_BYTES (8 * MIB)

/* malloc() may keep what is freed, and that would count against the memory cap. */
#define LEAST_MAPPED_BYTES MIB

/* Linux aligns a mapping to such pages only if it is a whole number of them. */
#define HUGE_PAGE_BYTES (2 * MIB)

/* The line before the memory holds its size. */
static int64_t *size_of(void *memory) {
    return (int64_t *)((char *)memory - CACHE_LINE);
}

static size_t room_for(int64_t bytes) {
    return (size_t)round_up(bytes + CACHE_LINE,
                            bytes > MOST_KEPT_BYTES ? HUGE_PAGE_BYTES : CACHE_LINE);
}

static void *allocate(int64_t bytes) {
    if (bytes < LEAST_MAPPED_BYTES)
        return memory_allocate_aligned(CACHE_LINE, room_for(bytes));
    void *pages = memory_map(room_for(bytes));
    if (pages) /* faults on small ones would take longer than a pass over them */
        memory_prefer_huge_pages(pages, room_for(bytes));
    return pages;
}

static void release(void *memory) {
    if (!memory)
        return;
    if (*size_of(memory) < LEAST_MAPPED_BYTES)
        memory_free_aligned(size_of(memory));
    else
        memory_unmap(size_of(memory), room_for(*size_of(memory)));
}

void *buffer_cache_acquire(buffer_cache *cache, int64_t bytes, int64_t most_bytes) {
    void *kept = atomic_exchange(cache, NULL);
    if (kept && *size_of(kept) >= bytes && *size_of(kept) <= max64(bytes, most_bytes))
        return kept;
    release(kept);
    int64_t *size = allocate(bytes);
    if (!size)
        return NULL;
    *size = bytes;
    return (char *)size + CACHE_LINE;
}

bool buffer_cache_gives_zeros(int64_t bytes) {
    return bytes > MOST_KEPT_BYTES;
}

void buffer_cache_release(buffer_cache *cache, void *memory) {
    release(memory && *size_of(memory) > MOST_KEPT_BYTES ? memory : atomic_exchange(cache, memory));
}
