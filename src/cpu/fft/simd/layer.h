/* A layer: the samples of one channel whose size is under a ceiling, on their way through the
 * transform. */
#ifndef CONV_CPU_FFT_SIMD_LAYER_H
#define CONV_CPU_FFT_SIMD_LAYER_H

#include "cpu/fft/simd/tile_pair.h"

/* A transform's error, as a share of SUM|w| times the layer's amplitude, is under this. The largest
 * found is a third of it, and tests/native/test_fft.c holds it under a half. */
#define TRANSFORM_ERROR (16 * BY_PRECISION(FLT_EPSILON, DBL_EPSILON))

/* A layer is scaled to bring its peak within so many powers of two from 1. Beyond, its sums would
 * overflow or its products underflow. */
#define WIDEST_EXPONENT BY_PRECISION(40, 400)
#define LEAST_SQUARED BY_PRECISION(0x1p-60f, 0x1p-500)

typedef struct layer {
    int channel;
    real ceiling;
    real threshold; /* samples from this size up are large */
    real scale;     /* of the transform's data */
    bool is_whole;  /* so are its sums, and rounding takes the error away */
    bool left_out;  /* some sample is not under the ceiling */
    real peak;
    /* No sum, even one that wraps round, passes SUM|w| times this. It is the peak, or if less the
     * bound |samples|_2 * |w|_2 / SUM|w| of Cauchy and Schwarz: one bright sample counts for less
     * than a field of them. It is infinite until the layer is surveyed. */
    double amplitude;
} layer;

typedef struct survey {
    reals peak, energy;
    words left_out;
} survey;

enum { ROWS_AHEAD = 2 };

/* What read_layer() does, as bits. */
enum { TRANSFORMS = 1, SURVEYS = 2, MARKS = 4 };

/* `to` is the real or imaginary part of the row's position in the first column. */
INLINE void scan_row(int actions, const tile_pair *pair, const layer *layer, const real *row,
                     int64_t count, row_index at, reals *to, survey *totals) {
    const int64_t stride = 2 * pair->filter->fft.step;
    const real ceiling = layer->ceiling, threshold = layer->threshold;
    const word bit = row_bit(at.y);
    word *large = pair->large + marks_at(pair, at);
    survey found = *totals;
    for (int64_t x = 0; x < count; x += LANES, to += stride) {
        reals samples = load(row + x);
        if (actions != TRANSFORMS) {
            ints is_in = magnitude(samples) < ceiling;
            found.left_out |= (words)~is_in;
            samples = only_where(is_in, samples);
        }
        if (actions & SURVEYS) {
            reals size = larger(magnitude(samples), splat(LEAST_SQUARED));
            found.peak = larger(found.peak, magnitude(samples));
            found.energy += size * size;
        }
        if (actions & MARKS)
            *(words *)(large + x) |= (words)(magnitude(samples) >= threshold) & bit;
        if (actions & TRANSFORMS)
            *to = samples;
    }
    *totals = found;
}

static void read_row(const tile_pair *pair, layer *layer, int actions, row_index at, reals *to,
                     survey *totals) {
    const transform *fft = &pair->filter->fft;
    const real *row = load_row(pair, layer->channel, at);
    int64_t count = min64(inputs_of(pair, at.half, AXIS_X), fft->row_vectors * LANES);
    if (actions == MARKS) {
        scan_row(MARKS, pair, layer, row, count, at, to, totals);
        return;
    }
    if (actions == TRANSFORMS)
        scan_row(TRANSFORMS, pair, layer, row, count, at, to, totals);
    else if (actions == (TRANSFORMS | SURVEYS))
        scan_row(TRANSFORMS | SURVEYS, pair, layer, row, count, at, to, totals);
    else
        scan_row(TRANSFORMS | SURVEYS | MARKS, pair, layer, row, count, at, to, totals);
    const int64_t end = divide_up(count, LANES) * 2 * fft->step, stride = 2 * fft->step;
    words fractions = {0};
    for (int64_t k = 0; layer->is_whole && actions != TRANSFORMS && k < end; k += stride)
        fractions |= (words)(to[k] != nearest_whole(to[k]));
    layer->is_whole &= !any_bit(fractions);
    for (int64_t k = 0; layer->scale != 1 && k < end; k += stride)
        to[k] *= layer->scale;
    for (int64_t k = end; k < fft->row_vectors * stride; k += stride)
        to[k] = splat(0);
}

static void read_group(const tile_pair *pair, layer *layer, int actions, int64_t y, int64_t z,
                       survey *totals) {
    const transform *fft = &pair->filter->fft;
    complexes *rows = pair->data + z * pair->tiling->size.along[AXIS_Y] + y;
    bool is_blank = true;
    for (int k = 0; k < (lengths_are_line(&pair->tiling->size) ? 1 : ROW_GROUP) * HALVES; k++) {
        row_index at = {k % HALVES, y + k / HALVES, z};
        reals *to = (reals *)rows + k;
        if (!row_is_blank(pair, at)) {
            strip_prefetch_input(&pair->halves[at.half], at.y + ROWS_AHEAD, z);
            read_row(pair, layer, actions, at, to, totals);
            is_blank = false;
        } else if (actions & TRANSFORMS) {
            for (int64_t column = 0; column < fft->row_vectors; column++)
                to[2 * column * fft->step] = splat(0);
        }
    }
    if ((actions & TRANSFORMS) && !is_blank)
        transform_rows(fft, rows);
}

/* Does one of these: marks the large samples; transforms the rows of a layer that leaves nothing
 * out; or both, with a survey. */
static void read_layer(const tile_pair *pair, layer *layer, int actions) {
    survey totals = {0};
    if (actions & MARKS)
        marks_clear(&pair->shape, pair->large);
    for (int64_t z = 0; z < pair->tiling->size.along[AXIS_Z]; z++)
        for (int64_t y = 0; y < pair->tiling->size.along[AXIS_Y] && pair_goes_on(pair);
             y += ROW_GROUP)
            read_group(pair, layer, actions, y, z, &totals);
    if (!(actions & SURVEYS))
        return;
    double energy = 0;
    for (int lane = 0; lane < LANES; lane++) {
        layer->peak = totals.peak[lane] > layer->peak ? totals.peak[lane] : layer->peak;
        energy += totals.energy[lane];
    }
    layer->amplitude = fmin(layer->peak, sqrt(energy) * pair->filter->norm_ratio);
    layer->left_out = any_bit(totals.left_out);
}

static layer layer_under(const tile_pair *pair, int channel, real ceiling, real threshold) {
    return (layer){.channel = channel,
                   .ceiling = ceiling,
                   .threshold = threshold,
                   .scale = 1,
                   .is_whole = pair->problem->filter->whole,
                   .amplitude = INFINITY};
}

static layer survey_layer(const tile_pair *pair, int channel, real ceiling, real threshold) {
    layer layer = layer_under(pair, channel, ceiling, threshold);
    read_layer(pair, &layer, TRANSFORMS | SURVEYS | MARKS);
    return layer;
}

static double error_of(const tile_pair *pair, const layer *layer) {
    return TRANSFORM_ERROR * layer->amplitude * pair->filter->magnitude;
}

/* Takes a row out of the transform's data. With `served`, the other outputs keep their sums. */
static void extract_row(const tile_pair *pair, const layer *layer, const reals *from, row_index at,
                        const word *served, real *sums) {
    const int64_t stride = 2 * pair->filter->fft.step, width = outputs_of(pair, at.half)->width;
    const real gain = pair->filter->gain / layer->scale;
    /* A sum that is negative by less than the error may be one of positive terms. */
    const real lowest = pair->filter->has_negative ? 0 : (real)-error_of(pair, layer);
    const bool is_whole = layer->is_whole;
    const word *marks = served ? served + marks_at(pair, at) : NULL, bit = row_bit(at.y);
    for (int64_t x = 0; x < width; x += LANES, from += stride) {
        reals value = gain * *from;
        if (is_whole)
            value = nearest_whole(value);
        value = choose(value < lowest, value, larger(value, splat(0)));
        if (marks)
            value = choose(marked_lanes(marks + x, bit), value, load(sums + x));
        *(reals *)(sums + x) = value;
    }
}

/* Completes the transform of a layer that has been read. Its results go to the `served` sums, or
 * all of them, or with `stores` straight to the image. */
static void finish_layer(tile_pair *pair, layer *layer, const word *served, bool stores) {
    const transform *fft = &pair->filter->fft;
    int exponent = layer->peak > 0 ? ilogb(layer->peak) : 0;
    if (abs(exponent) > WIDEST_EXPONENT) {
        layer->scale =
            (real)ldexp(1, (exponent > 0 ? WIDEST_EXPONENT : -WIDEST_EXPONENT) - exponent);
        read_layer(pair, layer, TRANSFORMS | SURVEYS);
    }
    correlate_columns(fft, pair->data, pair->filter->spectrum, pair->worker->watch);
    for (int64_t z = 0; z < pair->tiling->outputs[AXIS_Z]; z++)
        for (int64_t y = 0; y < pair->tiling->outputs[AXIS_Y] && pair_goes_on(pair);
             y += ROW_GROUP) {
            complexes *rows = pair->data + z * pair->tiling->size.along[AXIS_Y] + y;
            restore_rows(fft, rows);
            for (int k = 0; k < ROW_GROUP * HALVES; k++) {
                row_index at = {k % HALVES, y + k / HALVES, z};
                if (at.half >= pair->half_count || at.y >= outputs_of(pair, at.half)->height ||
                    z >= outputs_of(pair, at.half)->depth)
                    continue;
                if (stores && at.y + ROWS_AHEAD < outputs_of(pair, at.half)->height)
                    strip_prefetch_output(&pair->halves[at.half], at.y + ROWS_AHEAD, z);
                extract_row(pair, layer, (reals *)rows + k, at, served,
                            stores ? pair->pixels : sums_row(pair, layer->channel, at));
                if (stores)
                    strip_store(&pair->halves[at.half], at.y, z, pair->pixels);
            }
        }
    pair->is_stored = stores;
}

#endif
