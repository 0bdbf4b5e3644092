/* Filters one channel of a pair so that each output's error follows its own samples.
 *
 * A transform spreads its error evenly, in proportion to all that it takes in. So it serves only
 * the outputs with a large sample under their rectangle: one beside which that error is within the
 * local bound. In most pairs that is every output. The others have no large sample to lose, and are
 * left to the next layer, which is the rest of the samples. */
#ifndef CONV_CPU_FFT_SIMD_CHANNELS_H
#define CONV_CPU_FFT_SIMD_CHANNELS_H

#include "cpu/fft/simd/direct.h"
#include "cpu/fft/simd/layer.h"
#include "cpu/fft/simd/non_finite.h"

#define SMALLEST_REAL BY_PRECISION(FLT_TRUE_MIN, DBL_TRUE_MIN)

/* The error is under TRANSFORM_ERROR * amplitude * SUM|w|, and may count twice where a negative sum
 * becomes 0. A sample s under the rectangle allows LOCAL_ERROR_BOUND * |s| * SUM|w|. So s is large
 * from this share of the amplitude up. */
#define LARGE_SHARE (2 * TRANSFORM_ERROR / LOCAL_ERROR_BOUND)

/* A threshold guessed from the last pair is set this much higher, since too low a one proves
 * nothing. */
#define GUESS_MARGIN 4

static int64_t cost_of(const tile_pair *pair, int per_vector) {
    return per_vector * transform_vectors(&pair->tiling->size);
}

/* Turns `large` into the pending outputs that it reaches, and leaves the others in `temporary`.
 * Returns whether there are none of those. */
static bool serves_all(const tile_pair *pair) {
    marks_dilate_by_box(&pair->shape, pair->large, &pair->problem->filter->trimmed);
    marks_combine(&pair->shape, pair->large, IN_BOTH, pair->pending);
    marks_copy(&pair->shape, pair->temporary, pair->pending);
    return !marks_combine(&pair->shape, pair->temporary, IN_FIRST_ONLY, pair->large);
}

/* The same with the threshold that the survey calls for. The guess often spares a second reading.
 */
static bool find_served(const tile_pair *pair, layer *layer) {
    real guess = layer->threshold;
    layer->threshold = (real)fmax(LARGE_SHARE * layer->amplitude / pair->coverage, SMALLEST_REAL);
    if (guess >= layer->threshold && serves_all(pair))
        return true;
    read_layer(pair, layer, MARKS);
    return serves_all(pair);
}

/* Goes on from a first layer that has not served every output. Returns whether it leaves any to
 * direct sums. */
static bool serve_by_layers(tile_pair *pair, layer layer) {
    const mark_shape *shape = &pair->shape;
    bool has_direct = false;
    set_sums(pair, layer.channel, NULL, 0);
    marks_clear(shape, pair->direct);
    for (int64_t wasted = 0; layer.peak > 0;) {
        int64_t direct_cost = most_direct_cost(pair, pair->large);
        if (direct_cost > cost_of(pair, FFT_FINISHING_TAPS))
            finish_layer(pair, &layer, pair->large, false);
        else
            has_direct = marks_combine(shape, pair->direct, IN_EITHER, pair->large);
        if (!marks_combine(shape, pair->pending, IN_FIRST_ONLY, pair->large))
            break;
        /* Samples of every size could make dozens of layers that each serve next to nothing. */
        wasted += max64(cost_of(pair, FFT_READING_TAPS) -
                            max64(direct_cost - cost_of(pair, FFT_FINISHING_TAPS), 0),
                        0);
        if (most_direct_cost(pair, pair->pending) < cost_of(pair, FFT_READING_TAPS) + 2 * wasted)
            return marks_combine(shape, pair->direct, IN_EITHER, pair->pending);
        layer = survey_layer(pair, layer.channel, layer.threshold, 0);
        if (layer.peak > 0)
            find_served(pair, &layer);
    }
    return has_direct;
}

/* Sets the sums of the eligible outputs, and maybe others. */
static void sum_floats(tile_pair *pair, int channel) {
    double *likely_threshold = &pair->worker->likely_threshold[channel];
    marks_copy(&pair->shape, pair->pending, pair->eligible);
    layer layer = survey_layer(pair, channel, INFINITY, (real)*likely_threshold);
    if (layer.left_out)
        find_non_finite(pair, channel);
    if (layer.peak > 0 && (pair->problem->is_rough || find_served(pair, &layer)))
        finish_layer(pair, &layer, NULL, pair->problem->channels == 1 && !pair->has_non_finite);
    else if (serve_by_layers(pair, layer))
        visit_direct(pair, channel, pair->direct, true);
    *likely_threshold = GUESS_MARGIN * layer.threshold;
}

/* Unsigned integers have too small a range to need layers, and no sign for an error to flip. */
static void sum_integers(tile_pair *pair, int channel) {
    layer layer = layer_under(pair, channel, INFINITY, 0);
    read_layer(pair, &layer, TRANSFORMS);
    finish_layer(pair, &layer, NULL, pair->problem->channels == 1);
}

/* Sets the sums that are not eligible: the weak ones directly, and the others to 0. */
static void sum_ineligible(tile_pair *pair, int channel) {
    word *ineligible = memset(pair->temporary, UINT8_MAX, (size_t)pair->shape.all * sizeof(word));
    marks_combine(&pair->shape, ineligible, IN_FIRST_ONLY, pair->eligible);
    set_sums(pair, channel, ineligible, 0);
    visit_direct(pair, channel, pair->weak, true);
}

static void sum_channel(tile_pair *pair, int channel) {
    if (facts_of(pair->problem->in_type)->lowest < 0)
        sum_floats(pair, channel);
    else
        sum_integers(pair, channel);
    if (pair->has_ineligible)
        sum_ineligible(pair, channel);
    if (pair->has_non_finite)
        set_non_finite(pair, channel);
}

#endif
