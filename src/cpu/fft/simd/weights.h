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

static void copy_weights_row(weights *filter, const stencil *taps, int64_t member, int64_t y,
                             int64_t z) {
    const int64_t width = filter->width;
    const int64_t start = ((member * filter->depth + z) * filter->height + y) * width;
    real *row = weights_row(filter, y, z);
    for (int64_t x = 0; x < width; x++)
        row[x] = IN_DOUBLES && taps->precise_weights ? (real)taps->precise_weights[start + x]
                                                     : taps->weights[start + x];
    double sum = 0, sizes = 0;
    bool has_negative = false;
    for (int64_t x = 0; x < width; x++) {
        sum += row[x];
        sizes += fabs((double)row[x]);
        has_negative |= row[x] < 0;
    }
    filter->sum += sum;
    filter->magnitude += sizes;
    filter->has_negative |= has_negative;
    interval found = {0, (int32_t)width};
    while (found.end > 0 && row[found.end - 1] == 0)
        found.end--;
    while (found.first < found.end && row[found.first] == 0)
        found.first++;
    for (int k = 0; found.end && k < CELL_ROWS; k++) {
        interval *reach = weights_reach(filter, y + k, z);
        filter->cell_taps -= reach->end - reach->first;
        reach->first = reach->end ? (int32_t)min64(reach->first, found.first) : found.first;
        reach->end = (int32_t)max64(reach->end, found.end);
        filter->cell_taps += reach->end - reach->first;
    }
}

/* Returns the sum of the squares of what it has put there. */
static double place_row(const weights *filter, int64_t y, int64_t z, complexes *to) {
    const real *row = weights_row(filter, y, z);
    double total = 0;
    reals squares = splat(0);
    for (int64_t x = 0; x < filter->width; x += LANES, to += filter->fft.step) {
        ints is_inside = lane_numbers() < (lane_bits)(filter->width - x);
        to->re = only_where(is_inside, load(row + x)) / filter->gain;
        squares += to->re * to->re;
        /* A long run of additions would lose the later squares. */
        if (x / LANES % LONGEST_RUN == LONGEST_RUN - 1 || x + LANES >= filter->width) {
            FOR_EACH_BELOW(lane, LANES) total += squares[lane];
            squares = splat(0);
        }
    }
    return total;
}

static void make_spectrum(weights *filter, const lengths *size, watch asked) {
    const transform *fft = &filter->fft;
    int exponent;
    frexp(filter->magnitude, &exponent);
    filter->gain = (real)ldexp(1, (int)min64(exponent, BY_PRECISION(FLT_MAX_EXP, DBL_MAX_EXP)) - 1);
    for (int64_t column = 0; column < fft->columns && watch_goes_on(asked); column++)
        memset(filter->spectrum + column * fft->pitch, 0, (size_t)fft->pitch * sizeof(complexes));
    double squares = 0;
    for (int64_t z = 0; z < filter->depth; z++)
        for (int64_t y = 0; y < filter->height && watch_goes_on(asked); y++) {
            complexes *row = filter->spectrum + z * size->along[AXIS_Y] + y;
            squares += place_row(filter, y, z, row);
            if (y % ROW_GROUP == ROW_GROUP - 1 || y == filter->height - 1)
                transform_rows(fft, row - y % ROW_GROUP);
        }
    filter->norm_ratio = squares > 0 ? sqrt(squares) * (filter->gain / filter->magnitude) : 0;
    transform_columns(fft, filter->spectrum, (real)(1 / (double)lengths_volume(size)), asked);
}

/* Lays out prepared_bytes() of memory, for any weights of that shape. */
static void plan_weights(weights *filter, const stencil *taps, const lengths *size) {
    const weights planned = reserve_weights(taps, size, &(arena){.memory = (char *)filter});
    memset(filter, 0, (size_t)((char *)planned.spectrum - (char *)filter));
    *filter = planned;
    transform_plan(&filter->fft, size);
}

static void set_weights(weights *filter, const stencil *taps, int64_t member, const lengths *size,
                        watch asked) {
    filter->sum = filter->magnitude = 0;
    filter->cell_taps = 0;
    filter->has_negative = false;
    memset(filter->reach, 0,
           (size_t)(filter->depth * (filter->height + CELL_ROWS - 1)) * sizeof *filter->reach);
    for (int64_t z = 0; z < filter->depth; z++)
        for (int64_t y = 0; y < filter->height; y++)
            copy_weights_row(filter, taps, member, y, z);
    make_spectrum(filter, size, asked);
}

static void *prepare(const analysis *source, const lengths *size, watch asked) {
    const stencil *taps = &source->trimmed;
    weights *filter = memory_allocate_aligned(CACHE_LINE, (size_t)prepared_bytes(taps, size));
    if (!filter)
        return NULL;
    plan_weights(filter, taps, size);
    set_weights(filter, taps, 0, size, asked);
    return filter;
}

#endif
