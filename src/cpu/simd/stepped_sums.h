/* The loops of a filter that keeps every Nth result. */
#ifndef CONV_CPU_SIMD_STEPPED_SUMS_H
#define CONV_CPU_SIMD_STEPPED_SUMS_H

#include "cpu/simd/primitives.h"

static void split_pairs(void *row, void *odd, int64_t pairs) {
    real *samples = row;
    for (int64_t x = 0; x < pairs; x += LANES) {
        const reals low = load(samples + 2 * x), high = load(samples + 2 * x + LANES);
        store(samples + x, shuffled(low, high, (words)lane_numbers() * 2));
        store((real *)odd + x, shuffled(low, high, (words)lane_numbers() * 2 + 1));
    }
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
