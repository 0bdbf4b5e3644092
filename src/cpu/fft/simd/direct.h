/* Direct sums, for the outputs that no transform serves. Runs of zeros cost nothing. */
#ifndef CONV_CPU_FFT_SIMD_DIRECT_H
#define CONV_CPU_FFT_SIMD_DIRECT_H

#include "cpu/fft/simd/tile_pair.h"

/* Costs are counted in taps of a cell, each of which is CELL_ROWS multiply-adds. */
enum {
    FFT_READING_TAPS = 12,   /* for each complex vector: loading it and transforming the rows */
    FFT_FINISHING_TAPS = 24, /* and all the rest */
    FFT_CELL_ROW_TAPS = 4    /* a cell's starting on a row of samples */
};

enum { CELLS_PER_SAMPLE = 7 }; /* an estimate looks at one cell in so many */

static inline real *samples_row(const tile_pair *pair, int64_t y, int64_t z) {
    return (real *)pair->data + (z * pair->tiling->inputs[AXIS_Y] + y) * pair->shape.row;
}

static inline interval *runs_of_row(const tile_pair *pair, int64_t y, int64_t z) {
    return pair->runs + (z * pair->tiling->inputs[AXIS_Y] + y) * runs_pitch(&pair->shape);
}

/* A whole vector of zeros lies between two runs, so no tap meets both in one cell. */
static void find_runs(const real *row, int64_t count, interval *runs) {
    for (int32_t x = 0; x < count; x += LANES) {
        if (!any_bit((words)(load(row + x) != 0)))
            continue;
        interval run = {x, x};
        while (x < count && any_bit((words)(load(row + x) != 0)))
            run.end = x += LANES;
        while (row[run.first] == 0)
            run.first++;
        while (row[run.end - 1] == 0)
            run.end--;
        *runs++ = run;
    }
    *runs = (interval){0};
}

/* One half's finite samples, with 0 for the others. */
static void load_samples(const tile_pair *pair, int channel, int half) {
    const int64_t count = inputs_of(pair, half, AXIS_X), pitch = pair->shape.row;
    for (row_index at = {half, -1, 0}; next_row(pair, true, &at) && at.half == half;) {
        const real *from = load_row(pair, channel, at);
        real *to = samples_row(pair, at.y, at.z);
        for (int64_t x = 0; x < pitch; x += LANES) {
            reals samples = x < count ? load(from + x) : splat(0);
            *(reals *)(to + x) = only_where(magnitude(samples) < (real)INFINITY, samples);
        }
        find_runs(to, count, runs_of_row(pair, at.y, at.z));
    }
}

/* Adds what an input row gives to a cell. `last` is the filter row for the cell's last row. Each
 * row has its own sum, since one running sum would drift. */
INLINE void add_taps(const real *samples, const real *last, int64_t width, interval taps,
                     reals *sums) {
    reals row_sums[CELL_ROWS] = {0};
    for (int64_t k = taps.first; k < taps.end; k++) {
        reals value = load(samples + k);
        UNROLL
        for (int row = 0; row < CELL_ROWS; row++)
            row_sums[row] += value * last[(CELL_ROWS - 1 - row) * width + k];
    }
    UNROLL
    for (int row = 0; row < CELL_ROWS; row++)
        sums[row] += row_sums[row];
}

/* Adds one page of the filter to a cell's sums, unless they are NULL, and returns the cost. */
INLINE int64_t add_page(const tile_pair *pair, row_index at, int64_t x, int64_t page, reals *sums) {
    const weights *filter = pair->filter;
    int64_t rows = min64(filter->height + CELL_ROWS - 1, inputs_of(pair, at.half, AXIS_Y) - at.y);
    int64_t cost = rows;
    for (int64_t y = 0; y < rows; y++) {
        const interval reach = *weights_reach(filter, y, page);
        const interval *run = runs_of_row(pair, at.y + y, at.z + page);
        for (; run->end && run->first < x + LANES + reach.end; run++) {
            interval taps = {(int32_t)max64(reach.first, run->first - x - LANES + 1),
                             (int32_t)min64(reach.end, run->end - x)};
            if (taps.first >= taps.end)
                continue;
            cost += FFT_CELL_ROW_TAPS + taps.end - taps.first;
            if (sums)
                add_taps(samples_row(pair, at.y + y, at.z + page) + x,
                         weights_row(filter, y - CELL_ROWS + 1, page), filter->width, taps, sums);
        }
    }
    return cost;
}

static void sum_cell(const tile_pair *pair, int channel, const word *marks, row_index at,
                     int64_t x) {
    reals totals[CELL_ROWS] = {0};
    for (int64_t page = 0; page < pair->filter->depth; page++) {
        reals sums[CELL_ROWS] = {0};
        add_page(pair, at, x, page, sums);
        UNROLL
        for (int row = 0; row < CELL_ROWS; row++)
            totals[row] += sums[row];
    }
    for (int row = 0; row < CELL_ROWS && at.y < outputs_of(pair, at.half)->height; row++, at.y++) {
        reals *to = (reals *)(sums_row(pair, channel, at) + x);
        *to = choose(marked_lanes(marks + marks_at(pair, at) + x, row_bit(at.y)), totals[row], *to);
    }
}

/* Sums the marked outputs, or only estimates what that costs. Overwrites the transform's data. */
static int64_t visit_direct(const tile_pair *pair, int channel, const word *marks, bool sums) {
    int64_t cost = 0, cells = 0;
    int loaded = -1;
    for (row_index at = FIRST_ROW; next_row(pair, false, &at) && pair_goes_on(pair);
         at.y += CELL_ROWS - 1)
        for (int64_t x = 0; x < outputs_of(pair, at.half)->width; x += LANES) {
            if (!cell_is_marked(marks + marks_at(pair, at) + x, at.y))
                continue;
            if (loaded != at.half)
                load_samples(pair, channel, loaded = at.half);
            if (sums)
                sum_cell(pair, channel, marks, at, x);
            else if (cells++ % CELLS_PER_SAMPLE == 0)
                for (int64_t page = 0; page < pair->filter->depth; page++)
                    cost += CELLS_PER_SAMPLE * add_page(pair, at, x, page, NULL);
        }
    return cost;
}

/* The most that summing the marked outputs costs, at a glance. */
static int64_t most_direct_cost(const tile_pair *pair, const word *marks) {
    const weights *filter = pair->filter;
    int64_t rows = filter->depth * (filter->height + CELL_ROWS - 1);
    return marked_cells(&pair->shape, marks) * (filter->cell_taps + (FFT_CELL_ROW_TAPS + 1) * rows);
}

#endif
