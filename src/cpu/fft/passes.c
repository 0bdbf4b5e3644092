#include "cpu/fft/passes.h"

#include "base/numbers.h"

enum { COLUMNS_PER_LINE = CACHE_LINE / sizeof(fftwf_complex) };

typedef struct passes {
    strip *part;
    const transform *fft;
    float *row, *sums;
    float *line;     /* the other side of each transform */
    float **columns; /* COLUMNS_PER_LINE of them */
    int ring_rows;
    int channels;       /* that are filtered */
    float **spectra[4]; /* a ring of transformed rows for each channel */
    uint8_t *contents;  /* a ring of what survey() found in those rows */
} passes;

static passes take_buffers(strip *part) {
    transform_shape shape = transform_shape_of(&part->task->filter->trimmed);
    passes work = {.part = part,
                   .channels = part->task->channels - (part->task->alpha == ALPHA_KEPT),
                   .ring_rows = shape.height - 1 + shape.batch};
    work.row = strip_take_row(part, 2 * shape.length * part->task->channels);
    work.sums = strip_take_row(part, 2 * shape.length * part->task->channels);
    work.line = strip_take_row(part, 2 * max64(shape.length, shape.depth));
    work.columns = strip_take_ring(part, COLUMNS_PER_LINE, 2 * shape.depth);
    for (int channel = 0; channel < work.channels; channel++)
        work.spectra[channel] = strip_take_ring(part, work.ring_rows, 2 * shape.length);
    work.contents = arena_take(&part->scratch, work.ring_rows, 1);
    return work;
}

void passes_reserve(strip *part) {
    take_buffers(part);
}

/* Wild samples are left out here, and add_wild_samples() puts them back. */
static void transform_row(const passes *work, int64_t y, int slot) {
    const strip *part = work->part;
    const problem *task = part->task;
    const transform_shape *shape = &work->fft->shape;
    int64_t missing = (2 * shape->half - part->width) * task->channels;
    const float *row = missing > 0 ? NULL : strip_row_in_place(part, y);
    if (!row) {
        row = work->row;
        strip_load(part, y, work->row);
        memset(work->row + strip_padded_samples(part), 0, (size_t)missing * sizeof(float));
    }
    int contents = 0;
    for (int channel = 0; channel < work->channels; channel++) {
        part->simd->pair(row + channel, row + channel + shape->half * task->channels,
                         task->channels, shape->length, work->line);
        if (channel == 0)
            strip_fetch_input(part, y + 1);
        if (task->in_type == CONV_F32)
            contents |= part->simd->survey(work->line, 2 * shape->length, task->filter->whole);
        if (contents & HAS_WILD)
            part->simd->sift(work->line, 2 * shape->length, false);
        transform_execute(work->fft->rows.forward, work->line, work->spectra[channel][slot]);
    }
    work->contents[slot] = (uint8_t)contents;
}

/* filter_spectra() by a transform down each column. */
static void transform_columns(const passes *work, float *const *rows, int count) {
    const transform *fft = work->fft;
    const int64_t depth = fft->shape.depth, inputs = count + fft->shape.height - 1;
    const size_t size = sizeof(fftwf_complex);
    float *const first = work->columns[0];
    const int64_t stride = work->columns[1] - first;
    for (int64_t x = 0; x < fft->shape.length; x += COLUMNS_PER_LINE) {
        for (int64_t y = 0; y < inputs; y++) {
            const float *from = rows[y] + 2 * x;
            __builtin_prefetch((const char *)from + CACHE_LINE, 0, 2);
#pragma GCC unroll 8
            for (int64_t k = 0; k < COLUMNS_PER_LINE; k++)
                memcpy(first + k * stride + 2 * y, from + 2 * k, size);
        }
        for (int64_t k = 0; k < COLUMNS_PER_LINE; k++) {
            float *column = work->columns[k];
            memset(column + 2 * inputs, 0, (size_t)(depth - inputs) * size);
            transform_execute(fft->columns.forward, column, work->line);
            work->part->simd->multiply_spectra(work->line, fft->spectra + 2 * (x + k) * depth,
                                               2 * depth);
            transform_execute(fft->columns.backward, work->line, column);
        }
        for (int64_t y = 0; y < count; y++) {
            float *to = rows[y] + 2 * x;
#pragma GCC unroll 8
            for (int64_t k = 0; k < COLUMNS_PER_LINE; k++)
                memcpy(to + 2 * k, first + k * stride + 2 * y, size);
        }
    }
}

/* Adds directly what the wild samples under filter row `j` give to output row `y`. */
static void add_wild_samples(const passes *work, int64_t y, int64_t j) {
    const strip *part = work->part;
    const stencil *taps = &part->task->filter->trimmed;
    int64_t first = 0, end = strip_padded_samples(part);
    strip_load(part, y + j, work->row);
    part->simd->sift(work->row, end, true);
    while (first < end && work->row[first] == 0)
        first++;
    while (first < end && work->row[end - 1] == 0)
        end--;
    first = max64(first - (int64_t)(taps->width - 1) * part->task->channels, 0);
    part->simd->add_filter_row(taps->weights + j * taps->width, taps->width, part->task->channels,
                               work->row + first, min64(end, strip_samples(part)) - first,
                               work->sums + first);
}

/* `contents` is what the rows under the filter may hold. */
static void restore_row(const passes *work, int64_t y, int slot, int contents) {
    strip *part = work->part;
    const problem *task = part->task;
    const transform *fft = work->fft;
    /* Whole weights on whole samples have whole sums, so rounding takes the error away. */
    bool is_whole = task->filter->whole && !(contents & HAS_FRACTION);
    strip_fetch_output(part, y);
    for (int channel = 0; channel < work->channels; channel++) {
        float *real = work->sums + channel;
        transform_execute(fft->rows.backward, work->spectra[channel][slot], work->line);
        part->simd->unpair(work->line, fft->shape.half, fft->gain, is_whole, task->channels, real,
                           real + fft->shape.half * task->channels);
    }
    for (int j = 0; (contents & HAS_WILD) && j < task->filter->trimmed.height; j++)
        if (work->contents[(slot + j) % work->ring_rows] & HAS_WILD)
            add_wild_samples(work, y, j);
    strip_store(part, y, work->sums);
}

/* The inputs for `count` output rows from `top` are in the rings. */
static void finish_batch(const passes *work, int64_t top, int count) {
    const transform *fft = work->fft;
    int slot = (int)(top % work->ring_rows), contents = 0;
    for (int channel = 0; channel < work->channels; channel++) {
        float *const *rows = work->spectra[channel] + slot;
        if (fft->shape.depth)
            transform_columns(work, rows, count);
        else
            work->part->simd->filter_spectra(fft->spectra, fft->shape.height, 2 * fft->shape.length,
                                             rows, count);
    }
    for (int k = 0; k < work->ring_rows; k++)
        contents |= work->contents[k];
    for (int k = 0; k < count; k++)
        restore_row(work, top + k, slot + k, contents);
}

void passes_filter(strip *part, const void *prepared_transform) {
    const transform *fft = prepared_transform;
    passes work = take_buffers(part);
    work.fft = fft;
    memset(work.contents, 0, (size_t)work.ring_rows);
    int64_t height = part->rows.out.height, y = 0;
    for (int64_t top = 0; top < height; top += fft->shape.batch) {
        int count = (int)min64(fft->shape.batch, height - top);
        for (; y < top + count + fft->shape.height - 1; y++)
            transform_row(&work, y, (int)(y % work.ring_rows));
        finish_batch(&work, top, count);
    }
}
