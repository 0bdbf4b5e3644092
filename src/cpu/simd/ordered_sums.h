/* Sums in the reference's order. */
#ifndef CONV_CPU_SIMD_ORDERED_SUMS_H
#define CONV_CPU_SIMD_ORDERED_SUMS_H

#include "cpu/simd/primitives.h"

static void add_filter_row(const void *filter_row, int width, int channels, const void *input,
                           int64_t count, void *totals) {
    const real *weights = filter_row, *row = input;
    real *sums = totals;
    for (int64_t x = 0; x < count; x += TILE_SAMPLES) {
        reals row_sums[TILE_VECTORS] = {0};
        for (int64_t i = 0; i < width; i++) {
            if (weights[i] == 0)
                continue;
            UNROLL
            for (int64_t v = 0; v < TILE_VECTORS; v++)
                row_sums[v] += weights[i] * load(row + x + i * channels + v * LANES);
        }
        UNROLL
        for (int64_t v = 0; v < TILE_VECTORS; v++)
            store(sums + x + v * LANES, load(sums + x + v * LANES) + row_sums[v]);
    }
}

#endif
