/* NaNs and infinities stay out of every sum, and are then set where a tap meets them. */
#ifndef CONV_CPU_FFT_SIMD_NON_FINITE_H
#define CONV_CPU_FFT_SIMD_NON_FINITE_H

#include "cpu/fft/simd/piece.h"

/* Marks +infinity in `rising`, -infinity in `falling` and NaN in both. Returns whether there is any
 * infinity. */
static bool mark_non_finite(const piece *part, int channel, word *rising, word *falling) {
    words infinities = {0};
    marks_clear(&part->shape, rising);
    marks_clear(&part->shape, falling);
    for (place at = FIRST_ROW; next_row(part, true, &at);) {
        const real *row = load_row(part, channel, at);
        const int64_t start = marks_at(part, at), count = inputs_of(part, at.half, AXIS_X);
        for (int64_t x = 0; x < count; x += LANES) {
            reals samples = reals_at(row + x);
            if (!any_bit(~(words)(sizes_of(samples) < (real)INFINITY)))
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
static void spread_marks(const piece *part, word *marks, word *same, word *opposite) {
    const weights *filter = part->filter;
    const mark_shape *shape = &part->shape;
    bool signs_matter = same != opposite && filter->has_negative;
    if (!signs_matter &&
        part->problem->filter->tap_count == filter->width * filter->height * filter->depth) {
        marks_spread_by_box(shape, marks, &part->problem->filter->trimmed);
        marks_combine(shape, same, IN_EITHER, marks);
        return;
    }
    mark_source source = mark_source_of(shape, marks, filter->width, part->levels);
    marks_spread_by_taps(shape, &source, filter, signs_matter, part->grid->outputs, same);
    if (signs_matter)
        marks_spread_by_taps(shape, &source, filter, -1, part->grid->outputs, opposite);
}

/* Sets `up` and `down`, and takes those outputs out of `pending`. Overwrites `strays`, `spare`. */
static void find_non_finite(piece *part, int channel) {
    word *rising = part->strays, *falling = part->spare;
    marks_clear(&part->shape, part->up);
    if (mark_non_finite(part, channel, rising, falling)) {
        marks_clear(&part->shape, part->down);
        spread_marks(part, rising, part->up, part->down);
        spread_marks(part, falling, part->down, part->up);
    } else {
        spread_marks(part, rising, part->up, part->up);
        marks_copy(&part->shape, part->down, part->up);
    }
    marks_combine(&part->shape, part->pending, IN_FIRST_ONLY, part->up);
    marks_combine(&part->shape, part->pending, IN_FIRST_ONLY, part->down);
    part->has_non_finite = true;
}

static void set_non_finite(piece *part, int channel) {
    for (place at = FIRST_ROW; next_row(part, false, &at);) {
        real *sums = sums_row(part, channel, at);
        const int64_t start = marks_at(part, at), width = outputs_of(part, at.half)->width;
        for (int64_t x = 0; x < width; x += LANES) {
            words up = marked_lanes(part->up + start + x, row_bit(at.y));
            words down = marked_lanes(part->down + start + x, row_bit(at.y));
            if (any_bit(up | down))
                *(reals *)(sums + x) =
                    either(up, either(down, every_lane(NAN), every_lane(INFINITY)),
                           either(down, every_lane(-INFINITY), reals_at(sums + x)));
        }
    }
    part->has_non_finite = false;
}

#endif
