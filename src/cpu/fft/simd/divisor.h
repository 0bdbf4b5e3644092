/* The channel that divides the others. Where its sum is small, no channel's transform will do. */
#ifndef CONV_CPU_FFT_SIMD_DIVISOR_H
#define CONV_CPU_FFT_SIMD_DIVISOR_H

#include "cpu/fft/simd/channels.h"

/* With less of the largest possible divisor, a layer's bar would be too near its peak. */
#define WEAKEST_DIVISOR (8 * LOUD_SHARE)

/* The time of a channel in float64, over that in float32. */
#define PRECISE_SLOWDOWN 2.5

/* Whether every sample of the channel has one finite value, as in an opaque picture. */
static bool is_flat(const piece *part, int channel, real *value) {
    *value = load_row(part, channel, (place){0})[0];
    for (place at = FIRST_ROW; next_row(part, true, &at);) {
        const real *row = load_row(part, channel, at);
        const int64_t count = inputs_of(part, at.half, AXIS_X);
        words differences = {0};
        for (int64_t x = 0; x < count; x += LANES)
            differences |=
                (words)(reals_at(row + x) != *value) & (words)(lane_indices() < (word)(count - x));
        if (any_bit(differences))
            return false;
    }
    return isfinite(*value);
}

/* Marks the sums under `least` as weak, and returns the smallest of the others. */
static real mark_weak(const piece *part, int channel, real least) {
    reals highest_negated = every_lane(-INFINITY);
    marks_clear(&part->shape, part->weak);
    for (place at = FIRST_ROW; next_row(part, false, &at);) {
        const real *sums = sums_row(part, channel, at);
        const int64_t start = marks_at(part, at), width = outputs_of(part, at.half)->width;
        for (int64_t x = 0; x < width; x += LANES) {
            words is_open = marked_lanes(part->open + start + x, row_bit(at.y));
            words is_strong = (words)(reals_at(sums + x) >= least);
            *(words *)(part->weak + start + x) |= is_open & ~is_strong & row_bit(at.y);
            highest_negated = larger(
                highest_negated, either(is_open & is_strong, -reals_at(sums + x), highest_negated));
        }
    }
    real smallest = INFINITY;
    for (int lane = 0; lane < LANES; lane++)
        smallest = -highest_negated[lane] < smallest ? -highest_negated[lane] : smallest;
    return smallest;
}

/* Takes the weak outputs out of `open`, and out of `weak` those with no tap on a sample. Returns
 * whether any stay weak. */
static bool close_weak(piece *part) {
    const mark_shape *shape = &part->shape;
    part->has_closed = marks_combine(shape, part->weak, IN_BOTH, part->open);
    if (!part->has_closed)
        return false;
    marks_combine(shape, part->open, IN_FIRST_ONLY, part->weak);
    marks_clear(shape, part->spare);
    spread_marks(part, part->loud, part->spare, part->spare);
    return marks_combine(shape, part->weak, IN_BOTH, part->spare);
}

/* Sets the last channel's sums, and which outputs are open to the other channels' transforms. Their
 * error is at most this one's times the largest colour, so one test serves for all. Returns false
 * where float64 would be quicker than summing the weak outputs. */
static bool sum_divisor(piece *part) {
    const int channel = part->channels - 1;
    real flat;
    if (is_flat(part, channel, &flat) && flat > 0) {
        set_sums(part, channel, NULL, (real)(flat * part->filter->sum));
        return true;
    }
    layer slice = survey_layer(part, channel, INFINITY, SMALLEST_REAL);
    if (slice.left_out)
        find_non_finite(part, channel);
    if (slice.peak > 0)
        finish_layer(part, &slice, NULL, false);
    else
        set_sums(part, channel, NULL, 0);

    double bound = part->problem->in_type == CONV_F64 ? PRECISE_ERROR_BOUND : ERROR_BOUND;
    double largest = slice.peak * part->filter->sum;
    double least = fmax(noise_of(part, &slice) / bound, WEAKEST_DIVISOR * largest);
    part->coverage = fmin(mark_weak(part, channel, (real)fmax(least, SMALLEST_REAL)) / largest, 1);
    if (close_weak(part) && !PRECISE) {
        double transform_cost = (double)cost_of(part, READING_COST + FINISHING_COST);
        double weak_cost = (double)visit_strays(part, channel, part->weak, false);
        if (weak_cost > (PRECISE_SLOWDOWN - 1) * transform_cost)
            return false;
    }
    if (part->has_closed)
        sum_closed(part, channel);
    if (part->has_non_finite)
        set_non_finite(part, channel);
    return true;
}

#endif
