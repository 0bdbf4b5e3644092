#include "cpu/spare.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "cpu/level.h"

/* Work that needs more takes far longer than its page faults, and an idle context stays small. */
#define MOST_KEPT_BYTES (8 * MIB)

/* The line before the memory holds its size. */
static int64_t *size_of(void *memory) {
    return (int64_t *)((char *)memory - CACHE_LINE);
}

static void release(void *memory) {
    if (memory)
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
    return (char *)size + CACHE_LINE;
}

void spare_give(spare_memory *spare, void *memory) {
    release(memory && *size_of(memory) > MOST_KEPT_BYTES ? memory : atomic_exchange(spare, memory));
}
