/* The passes of a box filter. */
#ifndef CONV_CPU_SIMD_BOX_SUMS_H
#define CONV_CPU_SIMD_BOX_SUMS_H

#include "base/numbers.h"
#include "cpu/simd/primitives.h"

/* So many rows are summed in a register, and only their sum joins the totals. */
enum { RUNNING_ROWS = 8 };

INLINE void add_running_rows(bool adds, running_sums job) {
    const reals gain = splat((real)job.gain);
    for (int64_t x = 0; x < job.samples; x += LANES) {
        doubles *total = (doubles *)(job.totals + x);
        const reals earlier = __builtin_convertvector(*total, reals);
        reals recent = splat(0);
        for (int64_t k = 0, at = x * (int64_t)sizeof(real); k < job.rows; k++, at += job.stride) {
            recent = multiply_add(load(job.from + at), gain, recent);
            store(job.to + at, adds ? earlier + recent + load(job.to + at) : earlier + recent);
        }
        *total += __builtin_convertvector(recent, doubles);
    }
}

static void add_running(const running_sums *whole) {
    running_sums job = *whole;
    for (int64_t left = whole->rows; (job.rows = min64(left, RUNNING_ROWS)) > 0; left -= job.rows) {
        job.from = whole->from + (whole->rows - left) * job.stride;
        job.to = whole->to + (whole->rows - left) * job.stride;
        if (job.adds)
            add_running_rows(true, job);
        else
            add_running_rows(false, job);
    }
}

INLINE void add_terms(const real *term, int64_t spacing, int count, reals gain, reals *sums) {
    for (int k = 0; k < count; k++, term += spacing)
        FOR_EACH_BELOW(v, TILE_VECTORS) {
            sums[v] = multiply_add(load(term + v * LANES), gain, sums[v]);
        }
}

static void add_shifted(const shifted_sums *shared) {
    const shifted_sums job = *shared;
    const reals gain = splat((real)job.gain), factor = splat((real)job.factor);
    for (int64_t x = 0; x < job.samples; x += TILE_SAMPLES) {
        const real *term = (const real *)job.row + x;
        reals sums[TILE_VECTORS] = {0};
        add_terms(term, job.spacing, job.picked, gain, sums);
        if (job.picks)
            FOR_EACH_BELOW(v, TILE_VECTORS) {
                real *pick = (real *)job.picks + x + v * LANES;
                const reals sum = job.adds ? sums[v] + load(pick) : sums[v];
                store(pick, job.divisor != 0 ? sum / (real)job.divisor : factor * sum);
            }
        if (!job.spans)
            continue;
        add_terms(term + job.picked * job.spacing, job.spacing, job.terms - job.picked, gain, sums);
        FOR_EACH_BELOW(v, TILE_VECTORS) store((real *)job.spans + x + v * LANES, sums[v]);
    }
}

#endif
