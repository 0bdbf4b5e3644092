/* The loaded input rows that a filter covers as it moves down a strip. */
#ifndef CONV_CPU_RING_H
#define CONV_CPU_RING_H

#include "cpu/strip.h"

typedef struct ring {
    void **rows;
    int count;
    int64_t loaded; /* input rows so far */
} ring;

typedef void row_loader(const strip *part, int64_t y, int64_t z, void *row);

static inline ring ring_take(strip *part) {
    int count = part->task->filter->trimmed.height + TILE_ROWS - 1;
    return (ring){strip_take_ring(part, count, strip_padded_samples(part)), count, 0};
}

/* The rows under the TILE_ROWS output rows from `y`, which never goes back. */
static inline void *const *ring_advance(ring *input, const strip *part, int64_t y,
                                        row_loader *load) {
    void **covered = input->rows + y % input->count;
    for (; input->loaded < y + input->count; input->loaded++)
        load(part, input->loaded, 0, covered[input->loaded - y]);
    return covered;
}

#endif
