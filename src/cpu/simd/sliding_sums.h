/* The loops of a box over integers. Sums are 32 bits wide, and may wrap round on their way. */
#ifndef CONV_CPU_SIMD_SLIDING_SUMS_H
#define CONV_CPU_SIMD_SLIDING_SUMS_H

#include "base/numbers.h"
#include "cpu/simd/rows.h"

INLINE void slide_columns_as(conv_type type, const void *entering, const void *leaving,
                             int64_t count, int32_t *columns) {
    for (int64_t x = 0; x < count; x += LANES) {
        const reals change =
            load_as(type, entering, x) - (leaving ? load_as(type, leaving, x) : splat(0));
        store(columns + x,
              (reals)((words)load(columns + x) + (words) __builtin_convertvector(change, ints)));
    }
}

static void slide_columns(conv_type type, const void *entering, const void *leaving, int64_t count,
                          int32_t *columns) {
    FOR_SAMPLE_TYPE(type, slide_columns_as, entering, leaving, count, columns);
}

/* Each lane, plus the earlier ones of its channel. */
INLINE words running_totals(int channels, words values) {
    FOR_EACH_BELOW(round, 4) {
        const word distance = (word)channels << round;
        if (distance < LANES)
            values += (words)shuffled(splat(0), (reals)values,
                                      (words)lane_numbers() + (LANES - distance));
    }
    return values;
}

INLINE void store_scaled(sliding_sums job, words totals, float *to) {
    const reals sums = __builtin_convertvector((ints)totals, reals);
    store(to, job.divisor != 0 ? sums / job.divisor : sums * job.weight);
}

/* It starts where the box is still wholly over zeros. */
INLINE void slide_along_as(int channels, sliding_sums job, float *to) {
    const int64_t reach = (int64_t)(job.width - 1) * channels;
    const words last_of_channel = (words)(lane_numbers() % channels + (LANES - channels));
    words carried = {0};
    for (int64_t x = -round_up(reach, LANES); x < job.samples; x += LANES) {
        const words change =
            (words)load(job.columns + x + reach) - (words)load(job.columns + x - channels);
        const words own = running_totals(channels, change), totals = carried + own;
        if (LANES % channels == 0) /* this way the next turn need not wait for a shuffle */
            carried += (words)shuffled((reals)own, (reals)own, last_of_channel);
        else
            carried = (words)shuffled((reals)totals, (reals)totals, last_of_channel);
        if (x >= 0)
            store_scaled(job, totals, to + x);
    }
}

static void slide_along(const sliding_sums *shared, float *to) {
    const sliding_sums job = *shared;
    if (job.width == 1)
        for (int64_t x = 0; x < job.samples; x += LANES)
            store_scaled(job, (words)load(job.columns + x), to + x);
    else if (job.channels == 1)
        slide_along_as(1, job, to);
    else if (job.channels == 2)
        slide_along_as(2, job, to);
    else if (job.channels == 3)
        slide_along_as(3, job, to);
    else
        slide_along_as(4, job, to);
}

#endif
