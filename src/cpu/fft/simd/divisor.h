/* The last channel, whose sum divides the others. With weights w >= 0, a divisor a >= 0 (alpha, or
 * 1 for a valid sample) and a colour c, the result is
 *
 *     N / D,   where N = SUM w * (c * a) and D = SUM w * a.
 *
 * A transform's error does not shrink with D. Let E be error_of() the divisor's layer, which is at
 * least twice the true error in D. As |c * a| <= max|c| * a, that in N is under max|c| * E / 2, so
 *
 *     |error of N / D|  <=  (|error of N| + |N / D| * |error of D|) / D  <=  max|c| * E / D.
 *
 * That is within bound * max|c| wherever D >= E / bound, so one test of D serves every channel.
 * The outputs that fail it are weak: they are summed directly, or the pair is redone in float64. */
#ifndef CONV_CPU_FFT_SIMD_DIVISOR_H
#define CONV_CPU_FFT_SIMD_DIVISOR_H

#include "cpu/fft/simd/channels.h"

/* A second limit, as a share of the largest possible divisor, max(a) * SUM w. Dividing by such a
 * share magnifies the error, so find_served() raises a layer's threshold to
 * LARGE_SHARE * amplitude / share. This keeps that under an eighth of the layer's peak, so that
 * each layer still makes progress. */
#define WEAKEST_DIVISOR (8 * LARGE_SHARE)

/* The time for a channel in float64, over that in float32. */
#define FFT_DOUBLES_FACTOR 2.5

/* Whether every sample of the channel has one finite value, as in an opaque picture. */
static bool is_flat(const tile_pair *pair, int channel, real *value) {
    *value = load_row(pair, channel, (row_index){0})[0];
    for (row_index at = FIRST_ROW; next_row(pair, true, &at);) {
        const real *row = load_row(pair, channel, at);
        const int64_t count = inputs_of(pair, at.half, AXIS_X);
        words differences = {0};
        for (int64_t x = 0; x < count; x += LANES)
            differences |= (words)(load(row + x) != *value) &
                           (words)((words)lane_numbers() < (word)(count - x));
        if (any_bit(differences))
            return false;
    }
    return isfinite(*value);
}

/* Marks the sums under `least` as weak, and returns the smallest of the others. */
static real mark_weak(const tile_pair *pair, int channel, real least) {
    reals highest_negated = splat(-INFINITY);
    marks_clear(&pair->shape, pair->weak);
    for (row_index at = FIRST_ROW; next_row(pair, false, &at);) {
        const real *sums = sums_row(pair, channel, at);
        const int64_t start = marks_at(pair, at), width = outputs_of(pair, at.half)->width;
        for (int64_t x = 0; x < width; x += LANES) {
            ints is_eligible = marked_lanes(pair->eligible + start + x, row_bit(at.y));
            ints is_strong = load(sums + x) >= least;
            *(words *)(pair->weak + start + x) |= (words)(is_eligible & ~is_strong) & row_bit(at.y);
            highest_negated = larger(
                highest_negated, choose(is_eligible & is_strong, -load(sums + x), highest_negated));
        }
    }
    real smallest = INFINITY;
    for (int lane = 0; lane < LANES; lane++)
        smallest = -highest_negated[lane] < smallest ? -highest_negated[lane] : smallest;
    return smallest;
}

/* Takes the weak outputs out of `eligible`, and out of `weak` those with no tap on a sample.
 * Returns whether any stay weak. */
static bool exclude_weak(tile_pair *pair) {
    const mark_shape *shape = &pair->shape;
    pair->has_ineligible = marks_combine(shape, pair->weak, IN_BOTH, pair->eligible);
    if (!pair->has_ineligible)
        return false;
    marks_combine(shape, pair->eligible, IN_FIRST_ONLY, pair->weak);
    marks_clear(shape, pair->temporary);
    dilate_marks(pair, pair->large, pair->temporary, pair->temporary);
    return marks_combine(shape, pair->weak, IN_BOTH, pair->temporary);
}

/* Sets the last channel's sums, and which outputs are eligible for the others' transforms. Returns
 * false where float64 would be quicker than summing the weak outputs. */
static bool sum_divisor(tile_pair *pair) {
    const int channel = pair->channels - 1;
    real flat;
    if (is_flat(pair, channel, &flat) && flat > 0) {
        set_sums(pair, channel, NULL, (real)(flat * pair->filter->sum));
        return true;
    }
    layer layer = survey_layer(pair, channel, INFINITY, SMALLEST_REAL);
    if (layer.left_out)
        find_non_finite(pair, channel);
    if (layer.peak > 0)
        finish_layer(pair, &layer, NULL, false);
    else
        set_sums(pair, channel, NULL, 0);

    double bound = pair->problem->in_type == CONV_F64 ? PRECISE_ERROR_BOUND : ERROR_BOUND;
    double largest_divisor = layer.peak * pair->filter->sum;
    double least_divisor = fmax(error_of(pair, &layer) / bound, WEAKEST_DIVISOR * largest_divisor);
    real smallest_strong = mark_weak(pair, channel, (real)fmax(least_divisor, SMALLEST_REAL));
    pair->coverage = fmin(smallest_strong / largest_divisor, 1);
    if (exclude_weak(pair) && !IN_DOUBLES) {
        double transform_cost = (double)cost_of(pair, FFT_READING_TAPS + FFT_FINISHING_TAPS);
        double weak_cost = (double)visit_direct(pair, channel, pair->weak, false);
        if (weak_cost > (FFT_DOUBLES_FACTOR - 1) * transform_cost)
            return false;
    }
    if (pair->has_ineligible)
        sum_ineligible(pair, channel);
    if (pair->has_non_finite)
        set_non_finite(pair, channel);
    return true;
}

#endif
