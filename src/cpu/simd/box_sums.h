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
    UNROLL_BY_FOUR
    for (int k = 0; k < count; k++, term += spacing)
        FOR_EACH_BELOW(v, TILE_VECTORS) {
            sums[v] = multiply_add(load(term + v * LANES), gain, sums[v]);
        }
}

INLINE void lengthen_spans_as(int picked, shifted_sums job) {
    const reals gain = splat((real)job.gain);
    for (int64_t x = 0; x < job.samples; x += TILE_SAMPLES) {
        const real *term = (const real *)job.row + x;
        reals sums[TILE_VECTORS] = {0};
        prefetch_next(job.ahead);
        add_terms(term, job.spacing, picked, gain, sums);
        if (picked > 0 && job.adds)
            FOR_EACH_BELOW(v, TILE_VECTORS) {
                store((real *)job.picks + x + v * LANES,
                      sums[v] + load((real *)job.picks + x + v * LANES));
            }
        else if (picked > 0)
            FOR_EACH_BELOW(v, TILE_VECTORS) store((real *)job.picks + x + v * LANES, sums[v]);
        add_terms(term + picked * job.spacing, job.spacing, SPAN_RADIX - picked, gain, sums);
        FOR_EACH_BELOW(v, TILE_VECTORS) store((real *)job.to + x + v * LANES, sums[v]);
    }
}

static void lengthen_spans(const shifted_sums *job) {
    FOR_EACH_BELOW(picked, SPAN_RADIX) {
        if (picked == job->picked)
            lengthen_spans_as((int)picked, *job);
    }
}

static void finish_spans(const shifted_sums *shared, double factor, double divisor) {
    const shifted_sums job = *shared;
    for (int64_t x = 0; x < job.samples; x += TILE_SAMPLES) {
        reals sums[TILE_VECTORS] = {0};
        real *to = (real *)job.to + x;
        prefetch_next(job.ahead);
        if (job.adds)
            FOR_EACH_BELOW(v, TILE_VECTORS) sums[v] = load((const real *)job.picks + x + v * LANES);
        add_terms((const real *)job.row + x, job.spacing, job.picked, splat((real)job.gain), sums);
        if (divisor != 0)
            FOR_EACH_BELOW(v, TILE_VECTORS) sums[v] /= (real)divisor;
        else
            FOR_EACH_BELOW(v, TILE_VECTORS) sums[v] *= (real)factor;
        if (x + TILE_SAMPLES <= job.samples)
            FOR_EACH_BELOW(v, TILE_VECTORS) store(to + v * LANES, sums[v]);
        else
            FOR_EACH_BELOW(v, TILE_VECTORS) {
                store_first(to + v * LANES, sums[v],
                            min64(max64(job.samples - x - v * LANES, 0), LANES));
            }
    }
}

#endif
