/* A layer: the samples of one channel whose size is under a ceiling, on their way through the
 * transform. */
#ifndef CONV_CPU_FFT_SIMD_LAYER_H
#define CONV_CPU_FFT_SIMD_LAYER_H

#include "cpu/fft/simd/piece.h"

/* A transform's error, as a share of SUM|w| times the layer's level, is under this. The largest
 * found is a third of it: tests/native/test_fft.c looks. */
#define NOISE (16 * BY_PRECISION(FLT_EPSILON, DBL_EPSILON))

/* A layer is scaled to bring its peak within so many powers of two from 1. Beyond, its sums would
 * overflow or its products underflow. */
#define WIDEST_EXPONENT BY_PRECISION(40, 400)
#define LEAST_SQUARED BY_PRECISION(0x1p-60f, 0x1p-500)

typedef struct layer {
    int channel;
    real ceiling;
    real bar;      /* samples from this size up are loud */
    real scale;    /* of the transform's data */
    bool is_whole; /* so are its sums, and rounding takes the error away */
    bool left_out; /* some sample is not under the ceiling */
    real peak;
    /* No sum, even one that wraps round, passes SUM|w| times this. One bright sample counts for
     * less than a field of them. It is infinite until the layer is surveyed. */
    double level;
} layer;

typedef struct survey {
    reals peak, energy;
    words left_out;
} survey;

enum { ROWS_AHEAD = 2 };

/* What read_layer() does, as bits. */
enum { TRANSFORMS = 1, SURVEYS = 2, MARKS = 4 };

/* `to` is the real or imaginary part of the row's place in the first column. */
INLINE void sift_row(int does, const piece *part, const layer *slice, const real *row,
                     int64_t count, place at, reals *to, survey *totals) {
    const int64_t step = 2 * part->filter->fft.pitch;
    const real ceiling = slice->ceiling, bar = slice->bar;
    const word bit = row_bit(at.y);
    word *loud = part->loud + marks_at(part, at);
    survey found = *totals;
    for (int64_t x = 0; x < count; x += LANES, to += step) {
        reals samples = reals_at(row + x);
        if (does != TRANSFORMS) {
            words is_in = (words)(sizes_of(samples) < ceiling);
            found.left_out |= ~is_in;
            samples = only_where(is_in, samples);
        }
        if (does & SURVEYS) {
            reals size = larger(sizes_of(samples), every_lane(LEAST_SQUARED));
            found.peak = larger(found.peak, sizes_of(samples));
            found.energy += size * size;
        }
        if (does & MARKS)
            *(words *)(loud + x) |= (words)(sizes_of(samples) >= bar) & bit;
        if (does & TRANSFORMS)
            *to = samples;
    }
    *totals = found;
}

static void read_row(const piece *part, layer *slice, int does, place at, reals *to,
                     survey *totals) {
    const transform *fft = &part->filter->fft;
    const real *row = load_row(part, slice->channel, at);
    int64_t count = min64(inputs_of(part, at.half, AXIS_X), fft->columns * LANES);
    if (does == MARKS) {
        sift_row(MARKS, part, slice, row, count, at, to, totals);
        return;
    }
    if (does == TRANSFORMS)
        sift_row(TRANSFORMS, part, slice, row, count, at, to, totals);
    else if (does == (TRANSFORMS | SURVEYS))
        sift_row(TRANSFORMS | SURVEYS, part, slice, row, count, at, to, totals);
    else
        sift_row(TRANSFORMS | SURVEYS | MARKS, part, slice, row, count, at, to, totals);
    const int64_t end = divide_up(count, LANES) * 2 * fft->pitch, step = 2 * fft->pitch;
    words fractions = {0};
    for (int64_t k = 0; slice->is_whole && does != TRANSFORMS && k < end; k += step)
        fractions |= (words)(to[k] != nearest_whole(to[k]));
    slice->is_whole &= !any_bit(fractions);
    for (int64_t k = 0; slice->scale != 1 && k < end; k += step)
        to[k] *= slice->scale;
    for (int64_t k = end; k < fft->columns * step; k += step)
        to[k] = every_lane(0);
}

static void read_group(const piece *part, layer *slice, int does, int64_t y, int64_t z,
                       survey *totals) {
    const transform *fft = &part->filter->fft;
    pair *rows = part->data + z * part->grid->size.along[AXIS_Y] + y;
    bool is_blank = true;
    for (int k = 0; k < ROW_GROUP * HALVES; k++) {
        place at = {k % HALVES, y + k / HALVES, z};
        reals *to = (reals *)rows + k;
        if (!row_is_blank(part, at)) {
            strip_fetch_input(&part->halves[at.half], at.y + ROWS_AHEAD, z);
            read_row(part, slice, does, at, to, totals);
            is_blank = false;
        } else if (does & TRANSFORMS) {
            for (int64_t column = 0; column < fft->columns; column++)
                to[2 * column * fft->pitch] = every_lane(0);
        }
    }
    if ((does & TRANSFORMS) && !is_blank)
        transform_rows(fft, rows);
}

/* Does one of these: marks the loud samples; transforms the rows of a layer that leaves nothing
 * out; or both, with a survey. */
static void read_layer(const piece *part, layer *slice, int does) {
    survey totals = {0};
    if (does & MARKS)
        marks_clear(&part->shape, part->loud);
    for (int64_t z = 0; z < part->grid->size.along[AXIS_Z]; z++)
        for (int64_t y = 0; y < part->grid->size.along[AXIS_Y]; y += ROW_GROUP)
            read_group(part, slice, does, y, z, &totals);
    if (!(does & SURVEYS))
        return;
    double energy = 0;
    for (int lane = 0; lane < LANES; lane++) {
        slice->peak = totals.peak[lane] > slice->peak ? totals.peak[lane] : slice->peak;
        energy += totals.energy[lane];
    }
    slice->level = fmin(slice->peak, sqrt(energy) * part->filter->spread);
    slice->left_out = any_bit(totals.left_out);
}

static layer layer_under(const piece *part, int channel, real ceiling, real bar) {
    return (layer){.channel = channel,
                   .ceiling = ceiling,
                   .bar = bar,
                   .scale = 1,
                   .is_whole = part->problem->filter->whole,
                   .level = INFINITY};
}

static layer survey_layer(const piece *part, int channel, real ceiling, real bar) {
    layer slice = layer_under(part, channel, ceiling, bar);
    read_layer(part, &slice, TRANSFORMS | SURVEYS | MARKS);
    return slice;
}

static double noise_of(const piece *part, const layer *slice) {
    return NOISE * slice->level * part->filter->magnitude;
}

/* Takes a row out of the transform's data. With `served`, the other outputs keep their sums. */
static void settle_row(const piece *part, const layer *slice, const reals *from, place at,
                       const word *served, real *sums) {
    const int64_t step = 2 * part->filter->fft.pitch, width = outputs_of(part, at.half)->width;
    const real gain = part->filter->gain / slice->scale;
    /* A sum that is negative by less than the noise may be one of positive terms. */
    const real lowest = part->filter->has_negative ? 0 : (real)-noise_of(part, slice);
    const bool is_whole = slice->is_whole;
    const word *marks = served ? served + marks_at(part, at) : NULL, bit = row_bit(at.y);
    for (int64_t x = 0; x < width; x += LANES, from += step) {
        reals value = gain * *from;
        if (is_whole)
            value = nearest_whole(value);
        value = either((words)(value < lowest), value, larger(value, every_lane(0)));
        if (marks)
            value = either(marked_lanes(marks + x, bit), value, reals_at(sums + x));
        *(reals *)(sums + x) = value;
    }
}

/* Completes the transform of a layer that has been read. Its results go to the `served` sums, or
 * all of them, or with `stores` straight to the image. */
static void finish_layer(piece *part, layer *slice, const word *served, bool stores) {
    const transform *fft = &part->filter->fft;
    int exponent = slice->peak > 0 ? ilogb(slice->peak) : 0;
    if (abs(exponent) > WIDEST_EXPONENT) {
        slice->scale =
            (real)ldexp(1, (exponent > 0 ? WIDEST_EXPONENT : -WIDEST_EXPONENT) - exponent);
        read_layer(part, slice, TRANSFORMS | SURVEYS);
    }
    correlate_columns(fft, part->data, part->filter->spectrum);
    for (int64_t z = 0; z < part->grid->outputs[AXIS_Z]; z++)
        for (int64_t y = 0; y < part->grid->outputs[AXIS_Y]; y += ROW_GROUP) {
            pair *rows = part->data + z * part->grid->size.along[AXIS_Y] + y;
            restore_rows(fft, rows);
            for (int k = 0; k < ROW_GROUP * HALVES; k++) {
                place at = {k % HALVES, y + k / HALVES, z};
                if (at.half >= part->half_count || at.y >= outputs_of(part, at.half)->height ||
                    z >= outputs_of(part, at.half)->depth)
                    continue;
                if (stores && at.y + ROWS_AHEAD < outputs_of(part, at.half)->height)
                    strip_fetch_output(&part->halves[at.half], at.y + ROWS_AHEAD, z);
                settle_row(part, slice, (reals *)rows + k, at, served,
                           stores ? part->pixels : sums_row(part, slice->channel, at));
                if (stores)
                    strip_store(&part->halves[at.half], at.y, z, part->pixels);
            }
        }
    part->is_stored = stores;
}

#endif
