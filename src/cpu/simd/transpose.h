/* Between LANES rows and vectors that each hold one sample of every row. */
#ifndef CONV_CPU_SIMD_TRANSPOSE_H
#define CONV_CPU_SIMD_TRANSPOSE_H

#include "cpu/simd/primitives.h"

/* Each round moves one bit of a sample's row into its column, and one the other way. */
INLINE void transpose(reals square[LANES]) {
    UNROLL
    for (int bit = 1; bit < LANES; bit *= 2) {
        reals mixed[LANES];
        FOR_EACH_BELOW(k, LANES) {
            mixed[k] = interleave(square[k / 2], square[k / 2 + LANES / 2], (int)k % 2);
        }
        FOR_EACH_BELOW(k, LANES) square[k] = mixed[k];
    }
}

INLINE void move_squares(bool inward, void *const *rows, int64_t count, int64_t period,
                         char *transposed, int64_t stride) {
    const int64_t end = period * stride;
    for (int64_t x = 0, at = 0; x < count; x += LANES) {
        reals square[LANES];
        if (inward) {
            FOR_EACH_BELOW(k, LANES) square[k] = load((const real *)rows[k] + x);
            transpose(square);
        }
        FOR_EACH_BELOW(k, LANES) {
            if (inward)
                store(transposed + at, square[k]);
            else
                square[k] = load(transposed + at);
            at += stride;
            at -= at >= end ? end - VECTOR_BYTES : 0;
        }
        if (!inward) {
            transpose(square);
            FOR_EACH_BELOW(k, LANES) store((real *)rows[k] + x, square[k]);
        }
    }
}

static void transpose_in(void *const *rows, int64_t count, int64_t period, void *transposed,
                         int64_t stride) {
    move_squares(true, rows, count, period, transposed, stride);
}

static void transpose_out(void *const *rows, int64_t count, int64_t period, void *transposed,
                          int64_t stride) {
    move_squares(false, rows, count, period, transposed, stride);
}

#endif
