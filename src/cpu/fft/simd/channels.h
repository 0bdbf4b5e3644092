/* Filters one channel of a piece so that each output's error follows its own samples.
 *
 * A transform spreads its error evenly, in proportion to all that it takes in. So it serves only
 * the outputs with a loud sample under their rectangle: one beside which that error is within the
 * local bound. In most pieces that is every output. The others have no loud sample to lose, and are
 * left to the next layer, which is the rest of the samples. */
#ifndef CONV_CPU_FFT_SIMD_CHANNELS_H
#define CONV_CPU_FFT_SIMD_CHANNELS_H

#include "cpu/fft/simd/layer.h"
#include "cpu/fft/simd/non_finite.h"
#include "cpu/fft/simd/strays.h"

#define SMALLEST_REAL BY_PRECISION(FLT_TRUE_MIN, DBL_TRUE_MIN)

/* The noise may count twice, where a negative sum becomes 0. */
#define LOUD_SHARE (2 * NOISE / LOCAL_ERROR_BOUND)

/* A bar guessed from the last piece is set this much higher, since too low a one proves nothing. */
#define GUESS_MARGIN 4

/* In the strays' units, for each pair of the transform's data. */
enum { READING_COST = 12, FINISHING_COST = 24 };

static int64_t cost_of(const piece *part, int per_pair) {
    return per_pair * transform_pairs(&part->grid->size);
}

/* Turns `loud` into the pending outputs that it reaches, and leaves the others in `spare`. Returns
 * whether there are none of those. */
static bool serves_all(const piece *part) {
    marks_spread_by_box(&part->shape, part->loud, &part->problem->filter->trimmed);
    marks_combine(&part->shape, part->loud, IN_BOTH, part->pending);
    marks_copy(&part->shape, part->spare, part->pending);
    return !marks_combine(&part->shape, part->spare, IN_FIRST_ONLY, part->loud);
}

/* The same with the bar that the survey calls for. The guess often spares reading the layer again.
 */
static bool find_served(const piece *part, layer *slice) {
    real guess = slice->bar;
    slice->bar = (real)fmax(LOUD_SHARE * slice->level / part->coverage, SMALLEST_REAL);
    if (guess >= slice->bar && serves_all(part))
        return true;
    read_layer(part, slice, MARKS);
    return serves_all(part);
}

/* Goes on from a first layer that has not served every output. Returns whether it leaves strays. */
static bool serve_by_layers(piece *part, layer slice) {
    const mark_shape *shape = &part->shape;
    bool has_strays = false;
    set_sums(part, slice.channel, NULL, 0);
    marks_clear(shape, part->strays);
    for (int64_t wasted = 0; slice.peak > 0;) {
        int64_t direct = most_stray_cost(part, part->loud);
        if (direct > cost_of(part, FINISHING_COST))
            finish_layer(part, &slice, part->loud, false);
        else
            has_strays = marks_combine(shape, part->strays, IN_EITHER, part->loud);
        if (!marks_combine(shape, part->pending, IN_FIRST_ONLY, part->loud))
            break;
        /* Samples of every size could make dozens of layers that each serve next to nothing. */
        wasted += max64(
            cost_of(part, READING_COST) - max64(direct - cost_of(part, FINISHING_COST), 0), 0);
        if (most_stray_cost(part, part->pending) < cost_of(part, READING_COST) + 2 * wasted)
            return marks_combine(shape, part->strays, IN_EITHER, part->pending);
        slice = survey_layer(part, slice.channel, slice.bar, 0);
        if (slice.peak > 0)
            find_served(part, &slice);
    }
    return has_strays;
}

/* Sets the sums of the open outputs, and maybe others. */
static void sum_floats(piece *part, int channel) {
    double *likely_bar = &part->worker->likely_bar[channel];
    marks_copy(&part->shape, part->pending, part->open);
    layer slice = survey_layer(part, channel, INFINITY, (real)*likely_bar);
    if (slice.left_out)
        find_non_finite(part, channel);
    if (slice.peak > 0 && (part->problem->is_rough || find_served(part, &slice)))
        finish_layer(part, &slice, NULL, part->problem->channels == 1 && !part->has_non_finite);
    else if (serve_by_layers(part, slice))
        visit_strays(part, channel, part->strays, true);
    *likely_bar = GUESS_MARGIN * slice.bar;
}

/* Unsigned integers have too small a range to need layers, and no sign to tell from noise. */
static void sum_integers(piece *part, int channel) {
    layer slice = layer_under(part, channel, INFINITY, 0);
    read_layer(part, &slice, TRANSFORMS);
    finish_layer(part, &slice, NULL, part->problem->channels == 1);
}

/* Sets the sums that are not open: the weak ones directly, and the others to 0. */
static void sum_closed(piece *part, int channel) {
    word *closed = memset(part->spare, UINT8_MAX, (size_t)part->shape.all * sizeof(word));
    marks_combine(&part->shape, closed, IN_FIRST_ONLY, part->open);
    set_sums(part, channel, closed, 0);
    visit_strays(part, channel, part->weak, true);
}

static void sum_channel(piece *part, int channel) {
    if (facts_of(part->problem->in_type)->lowest < 0)
        sum_floats(part, channel);
    else
        sum_integers(part, channel);
    if (part->has_closed)
        sum_closed(part, channel);
    if (part->has_non_finite)
        set_non_finite(part, channel);
}

#endif
