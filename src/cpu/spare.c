#include "cpu/spare.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/numbers.h"
#include "cpu/level.h"

/* Work that needs more takes far longer than its page faults, and an idle context stays small. */
#define MOST_KEPT_BYTES (8 * MIB)

#define HUGE_PAGE (2 * MIB)

/* The line before the memory holds its size. */
static int64_t *size_of(void *memory) {
    return (int64_t *)((char *)memory - CACHE_LINE);
}

/* For the part of the memory that fills whole huge pages, and so whole pages of any size. */
static void advise(void *memory, int advice) {
    int64_t skipped = (int64_t)(-(uintptr_t)memory % HUGE_PAGE);
    int64_t pages = (*size_of(memory) - skipped) / HUGE_PAGE;
    if (pages > 0)
        madvise((char *)memory + skipped, (size_t)(pages * HUGE_PAGE), advice);
}

/* The allocator may keep what is freed, and that would count against the memory cap. */
static void release(void *memory) {
    if (!memory)
        return;
    advise(memory, MADV_DONTNEED);
    free(size_of(memory));
}

void *spare_take(spare_memory *spare, int64_t bytes, int64_t most_bytes) {
    void *kept = atomic_exchange(spare, NULL);
    if (kept && *size_of(kept) >= bytes && *size_of(kept) <= max64(bytes, most_bytes))
        return kept;
    release(kept);
    int64_t *size = aligned_alloc(CACHE_LINE, (size_t)(round_up(bytes, CACHE_LINE) + CACHE_LINE));
    if (!size)
        return NULL;
    *size = bytes;
    void *memory = (char *)size + CACHE_LINE;
    /* Faults on small pages would take longer than a pass over it. */
    if (bytes > MOST_KEPT_BYTES)
        advise(memory, MADV_HUGEPAGE);
    return memory;
}

void spare_give(spare_memory *spare, void *memory) {
    release(memory && *size_of(memory) > MOST_KEPT_BYTES ? memory : atomic_exchange(spare, memory));
}
