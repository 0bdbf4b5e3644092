/* Sums of taps that lie at any offsets, over runs of samples. Nothing outside the runs is touched.
 *
 * Several vectors are summed at once, to hide the latency: neighbours in a long run, and else the
 * same vector of neighbouring runs. */
#ifndef CONV_CPU_SIMD_LINE_SUMS_H
#define CONV_CPU_SIMD_LINE_SUMS_H

#include "base/numbers.h"
#include "core/border.h"
#include "cpu/simd/rows.h"

enum { VECTORS_ALONG = 2 * TILE_VECTORS, VECTORS_ACROSS = 4 };

/* Some vectors' first samples, and the bytes from one vector to the next. */
typedef struct vector_group {
    const char *from;
    char *to;
    int64_t from_step, to_step;
} vector_group;

INLINE reals load_lanes(const char *from, bool is_part, int64_t lanes) {
    return is_part ? load_first(from, lanes) : load(from);
}

INLINE void sum_group(int vectors, bool is_part, bool on_differences, const line_sums *line,
                      vector_group at, int64_t lanes) {
    reals sums[VECTORS_ALONG] = {0}, centres[VECTORS_ALONG];
    if (vectors > 1)
        prefetch_next(line->ahead);
    if (on_differences)
        FOR_EACH_BELOW(v, vectors) {
            centres[v] = load_lanes(at.from + line->centre + v * at.from_step, is_part, lanes);
            sums[v] = multiply_add(splat((real)line->level_gain), centres[v], sums[v]);
        }
    for (const line_tap *tap = line->taps; tap < line->taps + line->count; tap++) {
        const reals weight = splat((real)tap->weight);
        const char *from = at.from + tap->offset;
        FOR_EACH_BELOW(v, vectors) {
            const reals samples = load_lanes(from + v * at.from_step, is_part, lanes);
            sums[v] =
                multiply_add(weight, on_differences ? samples - centres[v] : samples, sums[v]);
        }
    }
    if (line->adds)
        FOR_EACH_BELOW(v, vectors) sums[v] += load_lanes(at.to + v * at.to_step, is_part, lanes);
    if (line->ones_margin > 0)
        FOR_EACH_BELOW(v, vectors) sums[v] = round_to_one(sums[v], (real)line->ones_margin);
    FOR_EACH_BELOW(v, vectors) {
        if (is_part)
            store_first(at.to + v * at.to_step, sums[v], lanes);
        else
            store(at.to + v * at.to_step, sums[v]);
    }
}

/* The samples from `x` on, of so many runs. */
INLINE void sum_across(int count, bool on_differences, const line_sums *line, runs of, int64_t x) {
    vector_group at = {of.from + x * sizeof(real), of.to + x * sizeof(real), of.from_stride,
                       of.to_stride};
    for (; x + LANES <= of.samples; x += LANES, at.from += VECTOR_BYTES, at.to += VECTOR_BYTES)
        sum_group(count, false, on_differences, line, at, LANES);
    if (x < of.samples)
        sum_group(count, true, on_differences, line, at, of.samples - x);
}

INLINE void sum_runs_as(bool on_differences, line_sums line, runs of) {
    const int64_t group = (int64_t)VECTORS_ALONG * LANES, whole = of.samples / group * group;
    for (int64_t count; of.count > 0; of = runs_after(of, count)) {
        count = of.count >= VECTORS_ACROSS ? VECTORS_ACROSS : 1;
        for (int64_t k = 0; k < count && whole > 0; k++)
            for (int64_t x = 0; x < whole; x += group)
                sum_group(VECTORS_ALONG, false, on_differences, &line,
                          (vector_group){runs_after(of, k).from + x * sizeof(real),
                                         runs_after(of, k).to + x * sizeof(real), VECTOR_BYTES,
                                         VECTOR_BYTES},
                          LANES);
        if (count == VECTORS_ACROSS)
            sum_across(VECTORS_ACROSS, on_differences, &line, of, whole);
        else
            sum_across(1, on_differences, &line, of, whole);
    }
}

static void sum_runs(const line_sums *whole, const runs *of) {
    line_sums line = *whole;
    for (int first = 0; first == 0 || first < whole->count; first += ROW_RUN) {
        line.taps = whole->taps + first;
        line.count = (int)min64(whole->count - first, ROW_RUN);
        line.ones_margin = first + ROW_RUN >= whole->count ? whole->ones_margin : 0;
        if (line.on_differences)
            sum_runs_as(true, line, *of);
        else
            sum_runs_as(false, line, *of);
        line.adds = true;
        line.level_gain = 0;
    }
}

static void copy_runs(const runs *shared) {
    const int64_t whole = shared->samples / LANES * VECTOR_BYTES, rest = shared->samples % LANES;
    for (runs of = *shared; of.count > 0; of = runs_after(of, 1)) {
        for (int64_t at = 0; at < whole; at += VECTOR_BYTES)
            store(of.to + at, load(of.from + at));
        if (rest > 0)
            store_first(of.to + whole, load_first(of.from + whole, rest), rest);
    }
}

static void pick_pixels(const runs *shared, const int32_t *pixels, int channels) {
    const runs of = *shared;
    for (int64_t x = 0; x < of.samples; pixels++)
        for (int64_t channel = 0; channel < channels; channel++, x++) {
            static const real zero;
            const int64_t stride = *pixels == OUTSIDE ? 0 : of.from_stride;
            const char *from =
                *pixels == OUTSIDE
                    ? (const char *)&zero
                    : of.from + (*pixels * (int64_t)channels + channel) * sizeof zero;
            char *to = of.to + x * sizeof zero;
            UNROLL_BY_FOUR
            for (int64_t k = 0; k < of.count; k++)
                memcpy(to + k * of.to_stride, from + k * stride, sizeof zero);
        }
}

#endif
