/* The loops of a filter that keeps every Nth result. */
#ifndef CONV_CPU_SIMD_STEPPED_SUMS_H
#define CONV_CPU_SIMD_STEPPED_SUMS_H

#include "cpu/simd/primitives.h"

enum { SUMS_AT_ONCE = 8 };

INLINE void weigh_vectors(const weighted_row *rows, int row_count, int64_t x, int vectors,
                          real *to) {
    reals sums[SUMS_AT_ONCE] = {0};
    for (int k = 0; k < row_count; k++) {
        const reals weight = splat((real)rows[k].weight);
        FOR_EACH_BELOW(v, vectors)
        sums[v] =
            multiply_add(weight, load((const real *)rows[k].samples + x + v * LANES), sums[v]);
    }
    FOR_EACH_BELOW(v, vectors)
    store(to + x + v * LANES, sums[v]);
}

/* The last vector overlaps the one before it. */
static void weigh_rows(const weighted_row *rows, int row_count, int64_t count, void *to) {
    int64_t x = 0;
    for (; x + (int64_t)SUMS_AT_ONCE * LANES <= count; x += (int64_t)SUMS_AT_ONCE * LANES)
        weigh_vectors(rows, row_count, x, SUMS_AT_ONCE, to);
    for (; x < count; x += LANES)
        weigh_vectors(rows, row_count, x + LANES <= count ? x : count - LANES, 1, to);
}

static void keep_every(int64_t step, int channels, int64_t pixels, void *row) {
    real *samples = row;
    if (step == 2 && channels == 1) {
        for (int64_t x = 0; x < pixels; x += LANES)
            store(samples + x, shuffled(load(samples + 2 * x), load(samples + 2 * x + LANES),
                                        (words)lane_numbers() * 2));
        return;
    }
    for (int channel = 0; channel < channels; channel++)
        for (int64_t x = 0; x < pixels; x++)
            samples[x * channels + channel] = samples[x * step * channels + channel];
}

#endif
