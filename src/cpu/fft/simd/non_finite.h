/* NaNs and infinities stay out of every sum, and are then set where a tap meets them. */
#ifndef CONV_CPU_FFT_SIMD_NON_FINITE_H
#define CONV_CPU_FFT_SIMD_NON_FINITE_H

#include "cpu/fft/simd/tile_pair.h"

/* Marks +infinity in `rising`, -infinity in `falling` and NaN in both. Returns whether there is any
 * infinity. */
static bool mark_non_finite(const tile_pair *pair, int channel, word *rising, word *falling) {
    words infinities = {0};
    marks_clear(&pair->shape, rising);
    marks_clear(&pair->shape, falling);
    for (row_index at = FIRST_ROW; next_row(pair, true, &at);) {
        const real *row = load_row(pair, channel, at);
        const int64_t start = marks_at(pair, at), count = inputs_of(pair, at.half, AXIS_X);
        for (int64_t x = 0; x < count; x += LANES) {
            reals samples = load(row + x);
            if (!any_bit(~(words)(magnitude(samples) < (real)INFINITY)))
                continue;
            words rises = ~(words)(samples < (real)INFINITY),
                  falls = ~(words)(samples > (real)-INFINITY);
            *(words *)(rising + start + x) |= rises & row_bit(at.y);
            *(words *)(falling + start + x) |= falls & row_bit(at.y);
            infinities |= rises ^ falls;
        }
    }
    return any_bit(infinities);
}

/* Adds to `same` the outputs with a positive tap on a marked sample, and to `opposite` those with a
 * negative one. The two may be one. Overwrites the marks. */
static void dilate_marks(const tile_pair *pair, word *marks, word *same, word *opposite) {
    const weights *filter = pair->filter;
    const mark_shape *shape = &pair->shape;
    bool signs_matter = same != opposite && filter->has_negative;
    if (!signs_matter &&
        pair->problem->filter->tap_count == filter->width * filter->height * filter->depth) {
        marks_dilate_by_box(shape, marks, &pair->problem->filter->trimmed);
        marks_combine(shape, same, IN_EITHER, marks);
        return;
    }
    mark_source source = mark_source_of(shape, marks, filter->width, pair->dilations);
    marks_dilate_by_taps(shape, &source, filter, signs_matter, pair->tiling->outputs, same);
    if (signs_matter)
        marks_dilate_by_taps(shape, &source, filter, -1, pair->tiling->outputs, opposite);
}

/* Sets `up` and `down`, and takes those outputs out of `pending`. Overwrites `direct`, `temporary`.
 */
static void find_non_finite(tile_pair *pair, int channel) {
    word *rising = pair->direct, *falling = pair->temporary;
    marks_clear(&pair->shape, pair->up);
    if (mark_non_finite(pair, channel, rising, falling)) {
        marks_clear(&pair->shape, pair->down);
        dilate_marks(pair, rising, pair->up, pair->down);
        dilate_marks(pair, falling, pair->down, pair->up);
    } else {
        dilate_marks(pair, rising, pair->up, pair->up);
        marks_copy(&pair->shape, pair->down, pair->up);
    }
    marks_combine(&pair->shape, pair->pending, IN_FIRST_ONLY, pair->up);
    marks_combine(&pair->shape, pair->pending, IN_FIRST_ONLY, pair->down);
    pair->has_non_finite = true;
}

static void set_non_finite(tile_pair *pair, int channel) {
    for (row_index at = FIRST_ROW; next_row(pair, false, &at);) {
        real *sums = sums_row(pair, channel, at);
        const int64_t start = marks_at(pair, at), width = outputs_of(pair, at.half)->width;
        for (int64_t x = 0; x < width; x += LANES) {
            ints up = marked_lanes(pair->up + start + x, row_bit(at.y));
            ints down = marked_lanes(pair->down + start + x, row_bit(at.y));
            if (any_bit((words)(up | down)))
                *(reals *)(sums + x) = choose(up, choose(down, splat(NAN), splat(INFINITY)),
                                              choose(down, splat(-INFINITY), load(sums + x)));
        }
    }
    pair->has_non_finite = false;
}

#endif
