/* A filter prepared for one size of transform. */
#ifndef CONV_CPU_FFT_SIMD_WEIGHTS_H
#define CONV_CPU_FFT_SIMD_WEIGHTS_H

#include <stdlib.h>

#include "cpu/fft/simd/transform.h"
#include "os/memory.h"

/* Direct sums are made for a cell of this many rows of one vector. */
enum { CELL_ROWS = 8 };

typedef struct interval {
    int32_t first, end;
} interval;

typedef struct weights {
    int64_t width, height, depth;
    real *rows;        /* see weights_row() */
    interval *reach;   /* see weights_reach() */
    int64_t cell_taps; /* all of those intervals */
    bool has_negative;
    double sum, magnitude; /* of the weights, and of their sizes */
    double norm_ratio;     /* the root of the sum of their squares, over `magnitude` */
    real gain;             /* a power of two, taken out of the spectrum to keep it in range */
    transform fft;
    complexes *spectrum;
} weights;

/* CELL_ROWS - 1 rows of zeros lie above and below each page. */
static inline real *weights_row(const weights *filter, int64_t y, int64_t z) {
    return filter->rows +
           (z * (filter->height + CELL_ROWS - 1) + y + CELL_ROWS - 1) * filter->width;
}

/* Where the rows that a cell lays over its input row `y` have taps. */
static inline interval *weights_reach(const weights *filter, int64_t y, int64_t z) {
    return filter->reach + z * (filter->height + CELL_ROWS - 1) + y;
}

static weights reserve_weights(const stencil *taps, const lengths *size, arena *memory) {
    weights filter = {.width = taps->width, .height = taps->height, .depth = taps->depth};
    int64_t rows = filter.depth * (filter.height + CELL_ROWS - 1);
    arena_take(memory, 1, sizeof filter);
    transform_reserve(&filter.fft, size, memory);
    filter.rows = arena_take(memory, (rows + CELL_ROWS - 1) * filter.width, sizeof(real));
    filter.reach = arena_take(memory, rows, sizeof(interval));
    filter.spectrum = arena_take(memory, transform_vectors(size), sizeof(complexes));
    return filter;
}

static int64_t prepared_bytes(const stencil *taps, const lengths *size) {
    arena memory = {0};
    reserve_weights(taps, size, &memory);
    return memory.used;
}

static void copy_weights_row(weights *filter, const stencil *taps, int64_t y, int64_t z) {
    int64_t start = (z * filter->height + y) * filter->width;
    real *row = weights_row(filter, y, z);
    interval found = {0};
    for (int32_t x = 0; x < filter->width; x++) {
        row[x] = IN_DOUBLES && taps->precise_weights ? (real)taps->precise_weights[start + x]
                                                     : taps->weights[start + x];
        if (row[x] != 0)
            found = (interval){found.end ? found.first : x, x + 1};
        filter->has_negative |= row[x] < 0;
        filter->sum += row[x];
        filter->magnitude += fabs((double)row[x]);
    }
    for (int k = 0; found.end && k < CELL_ROWS; k++) {
        interval *reach = weights_reach(filter, y + k, z);
        filter->cell_taps -= reach->end - reach->first;
        reach->first = reach->end ? (int32_t)min64(reach->first, found.first) : found.first;
        reach->end = (int32_t)max64(reach->end, found.end);
        filter->cell_taps += reach->end - reach->first;
    }
}

static void make_spectrum(weights *filter, const lengths *size) {
    const transform *fft = &filter->fft;
    int exponent;
    frexp(filter->magnitude, &exponent);
    filter->gain = (real)ldexp(1, (int)min64(exponent, BY_PRECISION(FLT_MAX_EXP, DBL_MAX_EXP)) - 1);
    double squares = 0;
    for (int64_t z = 0; z < filter->depth; z++)
        for (int64_t y = 0; y < filter->height; y++) {
            complexes *row = filter->spectrum + z * size->along[AXIS_Y] + y;
            for (int64_t x = 0; x < filter->width; x++) {
                real weight = weights_row(filter, y, z)[x] / filter->gain;
                row[x / LANES * fft->pitch].re[x % LANES] = weight;
                squares += (double)weight * weight;
            }
            if (y % ROW_GROUP == ROW_GROUP - 1 || y == filter->height - 1)
                transform_rows(fft, row - y % ROW_GROUP);
        }
    filter->norm_ratio = squares > 0 ? sqrt(squares) * (filter->gain / filter->magnitude) : 0;
    transform_columns(fft, filter->spectrum, (real)(1 / (double)lengths_volume(size)));
}

static void *prepare(const analysis *source, const lengths *size) {
    size_t bytes = (size_t)prepared_bytes(&source->trimmed, size);
    arena memory = {.memory = memory_allocate_aligned(CACHE_LINE, bytes)};
    if (!memory.memory)
        return NULL;
    weights *filter = memset(memory.memory, 0, bytes);
    *filter = reserve_weights(&source->trimmed, size, &memory);
    for (int64_t z = 0; z < filter->depth; z++)
        for (int64_t y = 0; y < filter->height; y++)
            copy_weights_row(filter, &source->trimmed, y, z);
    transform_plan(&filter->fft, size);
    make_spectrum(filter, size);
    return filter;
}

#endif
