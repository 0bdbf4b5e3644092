/* Sums along rows that fit in two vectors, for a level that picks lanes in one instruction. As many
 * rows as fit are loaded at once. Each tap then picks its samples from those, border and all. */
#ifndef CONV_CPU_SIMD_SHORT_ROWS_H
#define CONV_CPU_SIMD_SHORT_ROWS_H

#include "base/numbers.h"
#include "core/border.h"
#include "cpu/simd/rows.h"

enum { PAIR_LANES = 2 * LANES, PAIRS_AT_ONCE = 2 };

/* The lanes that each tap picks for two vectors of sums. The centre's come after the taps'. */
typedef ints lane_picks[MOST_SHORT_ROW_PLACES + 1][2];

/* A zero of the border is the last lane, which the rows then leave free. */
static void find_picks(const short_rows *job, int64_t out_samples, lane_picks picks) {
    lane_bits padded[MOST_SHORT_ROW_PLACES + PAIR_LANES] = {0};
    for (int64_t k = 0, at = 0; k < job->place_count; k++)
        for (int channel = 0; channel < job->channels; channel++)
            padded[at++] =
                job->pixels[k] == OUTSIDE ? INT16_MIN : job->pixels[k] * job->channels + channel;
    lane_bits starts[PAIR_LANES], samples[PAIR_LANES];
    for (lane_bits lane = 0, start = 0, sample = 0; lane < PAIR_LANES; lane++) {
        starts[lane] = start;
        samples[lane] = sample++;
        start += sample == out_samples ? job->in_samples : 0;
        sample = sample == out_samples ? 0 : sample;
    }
    const line_sums *line = &job->line;
    for (int k = 0; k < line->count + line->on_differences; k++) {
        const lane_bits *row = padded + (k < line->count ? line->taps[k].offset : line->centre);
        FOR_EACH_BELOW(v, 2) {
            const ints lanes =
                (ints)load(starts + v * LANES) +
                (ints)pick_lanes(load(row), load(row + LANES), (ints)load(samples + v * LANES));
            picks[k][v] = lanes | (lanes < 0);
        }
    }
}

INLINE int64_t lanes_in_half(int64_t count, int64_t half) {
    return half ? max64(count - LANES, 0) : min64(count, LANES);
}

/* Each of the runs is a pair of vectors in both arrays. */
INLINE void sum_pairs(int pairs, bool on_differences, const line_sums *line, lane_picks picks,
                      runs of, int64_t in_samples) {
    reals in[PAIRS_AT_ONCE][2], centres[PAIRS_AT_ONCE][2], sums[PAIRS_AT_ONCE][2] = {0};
    FOR_EACH_BELOW(p, pairs) FOR_EACH_BELOW(v, 2) {
        in[p][v] = load_first(of.from + p * of.from_stride + v * VECTOR_BYTES,
                              lanes_in_half(in_samples, v));
    }
    prefetch_next(line->ahead);
    if (on_differences)
        FOR_EACH_BELOW(p, pairs) FOR_EACH_BELOW(v, 2) {
            centres[p][v] = pick_lanes(in[p][0], in[p][1], picks[line->count][v]);
            sums[p][v] = multiply_add(splat((real)line->level_gain), centres[p][v], sums[p][v]);
        }
    for (int k = 0; k < line->count; k++)
        FOR_EACH_BELOW(p, pairs) FOR_EACH_BELOW(v, 2) {
            const reals samples = pick_lanes(in[p][0], in[p][1], picks[k][v]);
            sums[p][v] =
                multiply_add(splat((real)line->taps[k].weight),
                             on_differences ? samples - centres[p][v] : samples, sums[p][v]);
        }
    FOR_EACH_BELOW(p, pairs) FOR_EACH_BELOW(v, 2) {
        char *to = of.to + p * of.to_stride + v * VECTOR_BYTES;
        const int64_t lanes = lanes_in_half(of.samples, v);
        const reals sum = line->adds ? sums[p][v] + load_first(to, lanes) : sums[p][v];
        store_first(to, line->ones_margin > 0 ? round_to_one(sum, (real)line->ones_margin) : sum,
                    lanes);
    }
}

INLINE void sum_all_pairs(bool on_differences, line_sums line, lane_picks picks, runs of,
                          int64_t in_samples) {
    for (; of.count >= PAIRS_AT_ONCE; of = runs_after(of, PAIRS_AT_ONCE))
        sum_pairs(PAIRS_AT_ONCE, on_differences, &line, picks, of, in_samples);
    if (of.count > 0)
        sum_pairs(1, on_differences, &line, picks, of, in_samples);
}

static void sum_short_rows(const short_rows *job, block_walk *walk) {
    const runs *rows = &walk->current;
    lane_picks picks;
    find_picks(job, rows->samples, picks);
    const bool are_packed = rows->from_stride == job->in_samples * (int64_t)sizeof(real) &&
                            rows->to_stride == rows->samples * (int64_t)sizeof(real);
    const int64_t most =
        are_packed ? short_rows_at_once(LANES, job->has_zeros, job->in_samples, rows->samples) : 1;
    do
        for (runs left = *rows; left.count > 0;) {
            const int64_t joined = min64(most, left.count), count = left.count / joined;
            const runs pairs = {left.from,
                                left.to,
                                joined * left.from_stride,
                                joined * left.to_stride,
                                count,
                                joined * left.samples};
            if (job->line.on_differences)
                sum_all_pairs(true, job->line, picks, pairs, joined * job->in_samples);
            else
                sum_all_pairs(false, job->line, picks, pairs, joined * job->in_samples);
            left = runs_after(left, joined * count);
        }
    while (walk_on(walk));
}

#endif
