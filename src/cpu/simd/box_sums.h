/* The passes of a box filter. */
#ifndef CONV_CPU_SIMD_BOX_SUMS_H
#define CONV_CPU_SIMD_BOX_SUMS_H

#include "base/numbers.h"
#include "cpu/simd/rows.h"

/* So many rows are summed in a register, and only their sum joins the totals. */
enum { RUNNING_ROWS = 8 };

INLINE void add_running_rows(conv_type type, bool adds, running_sums job) {
    const reals gain = splat((real)job.gain);
    for (int64_t x = 0; x < job.rows.samples; x += LANES) {
        doubles *total = (doubles *)(job.totals + x);
        const reals earlier = __builtin_convertvector(*total, reals);
        reals recent = splat(0);
        for (runs at = job.rows; at.count > 0; at = runs_after(at, 1)) {
            real *to = (real *)at.to + x;
            recent = multiply_add(load_as(type, at.from, x), gain, recent);
            store(to, adds ? earlier + recent + load(to) : earlier + recent);
        }
        *total += __builtin_convertvector(recent, doubles);
    }
}

INLINE void add_running_as(conv_type type, running_sums job) {
    for (runs left = job.rows; left.count > 0; left = runs_after(left, job.rows.count)) {
        job.rows = left;
        job.rows.count = min64(left.count, RUNNING_ROWS);
        if (job.adds)
            add_running_rows(type, true, job);
        else
            add_running_rows(type, false, job);
    }
}

static void add_running(const running_sums *job) {
    FOR_SAMPLE_TYPE(job->type, add_running_as, *job);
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
        prefetch_next(job.ahead);
        add_terms(term, job.spacing, job.picked, gain, sums);
        if (job.picks)
            FOR_EACH_BELOW(v, TILE_VECTORS) {
                real *pick = (real *)job.picks + x + v * LANES;
                const reals sum = job.adds ? sums[v] + load(pick) : sums[v];
                const reals value = job.divisor != 0 ? sum / (real)job.divisor : factor * sum;
                const int64_t at = x + v * LANES;
                if (!job.out || at + LANES <= job.samples)
                    store(job.out ? (real *)job.out + at : pick, value);
                else if (at < job.samples)
                    store_first((real *)job.out + at, value, job.samples - at);
            }
        if (!job.spans)
            continue;
        add_terms(term + job.picked * job.spacing, job.spacing, job.terms - job.picked, gain, sums);
        FOR_EACH_BELOW(v, TILE_VECTORS) store((real *)job.spans + x + v * LANES, sums[v]);
    }
}

#endif
