/* The working memory for a pair of tiles, and the path of its rows from the image and back to it.
 */
#ifndef CONV_CPU_FFT_SIMD_TILE_PAIR_H
#define CONV_CPU_FFT_SIMD_TILE_PAIR_H

#include "cpu/fft/code.h"
#include "cpu/fft/simd/marks.h"

typedef struct tile_pair {
    fft_worker *worker;
    const problem *problem;
    const tiling *tiling;
    const weights *filter;
    int half_count;
    strip halves[HALVES];
    int channels; /* that are filtered */

    complexes *data;           /* for the transform, and afterwards for the direct sums' samples */
    real *sums[MOST_CHANNELS]; /* see sums_row() */
    int64_t sums_pitch;
    real *row;    /* one channel */
    void *pixels; /* a row of every channel, in the problem's arithmetic */
    interval *runs;

    mark_shape shape;
    word *eligible;          /* the outputs that a transform may serve */
    word *weak;              /* those with too small a divisor for that, but not 0 */
    word *pending;           /* those of `eligible` that this channel has yet to get */
    word *direct;            /* those that it will sum directly */
    word *large, *temporary; /* for samples, and then for the outputs that they reach */
    word *up, *down;         /* outputs that are +infinity, or -infinity; NaN has both */
    word *dilations;         /* for a mark_source */
    bool has_ineligible, has_non_finite;
    double coverage; /* the least share of the largest possible divisor, among `eligible` */
    bool is_stored;
} tile_pair;

/* Room for a row's runs of samples that are not 0, and for an empty one to end them. */
static int64_t runs_pitch(const mark_shape *shape) {
    return shape->row / LANES / 2 + 2;
}

static void take_buffers(tile_pair *pair, arena *memory) {
    const tiling *tiling = pair->tiling;
    const int64_t rows = tiling->inputs[AXIS_Y] * tiling->inputs[AXIS_Z], row = pair->shape.row;
    int64_t vectors = max64(transform_vectors(&tiling->size), rows * row / LANES / 2 + 1);
    pair->data = arena_take(memory, vectors, sizeof(complexes));
    pair->row = arena_take(memory, row, sizeof(real));
    pair->pixels = arena_take(
        memory, row * pair->problem->channels + pair->worker->simd->tile_samples, sizeof(real));
    word **sets[] = {&pair->eligible, &pair->pending, &pair->large, &pair->temporary,
                     &pair->weak,     &pair->direct,  &pair->up,    &pair->down};
    for (size_t k = 0; k < sizeof sets / sizeof(word **); k++)
        *sets[k] = arena_take(memory, marks_room(&pair->shape), sizeof(word));
    int64_t dilations = floor_log2(pair->problem->filter->trimmed.width) + 1;
    pair->dilations = arena_take(memory, dilations * marks_room(&pair->shape), sizeof(word));
    pair->runs = arena_take(memory, rows * runs_pitch(&pair->shape), sizeof(interval));
    int64_t sums = pair->sums_pitch * tiling->outputs[AXIS_Y] * tiling->outputs[AXIS_Z] * HALVES;
    for (int channel = 0; channel < pair->channels; channel++)
        pair->sums[channel] = arena_take(memory, sums, sizeof(real));
}

/* The filter of a bank that serves an item. Keeping every spectrum would take too much memory. */
static const weights *take_member(fft_worker *worker, int64_t item, arena *memory) {
    const stencil *taps = &worker->problem->filter->trimmed;
    const lengths *size = &worker->tiling->size;
    const int64_t member = operands_member(worker->operands, item);
    weights *filter = arena_take(memory, prepared_bytes(taps, size), 1);
    if (!filter || member == worker->member)
        return filter;
    if (worker->member == NO_MEMBER)
        plan_weights(filter, taps, size);
    set_weights(filter, taps, worker->member = member, size, worker->watch);
    return filter;
}

/* Returns the bytes taken. Without scratch memory it only counts them, for the largest tiles. */
static int64_t pair_begin(tile_pair *pair, fft_worker *worker, int64_t index) {
    const tiling *tiling = worker->tiling;
    *pair =
        (tile_pair){.worker = worker,
                    .problem = worker->problem,
                    .tiling = tiling,
                    .filter = worker->prepared,
                    .half_count = (int)min64(HALVES, tiling->tiles_per_item -
                                                         index % tiling->pairs_per_item * HALVES),
                    .channels = worker->problem->channels - (worker->problem->alpha == ALPHA_KEPT),
                    .sums_pitch = round_up(tiling->outputs[AXIS_X], LANES),
                    .shape = mark_shape_of(tiling),
                    .coverage = 1};
    arena memory = {.memory = worker->scratch};
    if (worker->problem->filter->members > 1)
        pair->filter = take_member(worker, index / tiling->pairs_per_item, &memory);
    take_buffers(pair, &memory);
    for (int half = 0; half < pair->half_count; half++) {
        int64_t first = index / tiling->pairs_per_item * tiling->tiles_per_item +
                        index % tiling->pairs_per_item * HALVES;
        int64_t tile = worker->scratch ? first + half : 0;
        pair->halves[half] =
            (strip){.problem = pair->problem,
                    .simd = worker->simd,
                    .operands = tiling_tile(tiling, pair->problem, worker->operands, tile),
                    .scratch = memory};
        strip_begin(&pair->halves[half]);
        memory = pair->halves[half].scratch;
    }
    return memory.used;
}

static inline bool pair_goes_on(const tile_pair *pair) {
    return watch_goes_on(pair->worker->watch);
}

static inline const array *outputs_of(const tile_pair *pair, int half) {
    return &pair->halves[half].operands.out;
}

static inline int64_t inputs_of(const tile_pair *pair, int half, int axis) {
    return outputs_of(pair, half)->size[axis] +
           stencil_side(&pair->problem->filter->trimmed, axis) - 1;
}

/* A row of inputs or of outputs. */
typedef struct row_index {
    int half;
    int64_t y, z;
} row_index;

/* Goes through the rows of outputs, or of inputs. Start from FIRST_ROW. */
#define FIRST_ROW ((row_index){.y = -1})
static bool next_row(const tile_pair *pair, bool of_inputs, row_index *at) {
    const array *out = outputs_of(pair, at->half);
    if (++at->y < (of_inputs ? inputs_of(pair, at->half, AXIS_Y) : out->height))
        return true;
    at->y = 0;
    if (++at->z < (of_inputs ? inputs_of(pair, at->half, AXIS_Z) : out->depth))
        return true;
    at->z = 0;
    return ++at->half < pair->half_count;
}

static inline real *sums_row(const tile_pair *pair, int channel, row_index at) {
    const int64_t *outputs = pair->tiling->outputs;
    return pair->sums[channel] +
           ((at.half * outputs[AXIS_Z] + at.z) * outputs[AXIS_Y] + at.y) * pair->sums_pitch;
}

static inline int64_t marks_at(const tile_pair *pair, row_index at) {
    return marks_row(&pair->shape, at.half, at.y, at.z);
}

/* Whether float64 code is at work on a float32 problem. */
static inline bool is_widened(const tile_pair *pair) {
    return IN_DOUBLES && pair->problem->in_type != CONV_F64;
}

/* The compiler turns these loops into shuffles, once it knows the number of channels. */
INLINE void pick_among(int channels, bool widens, const void *restrict pixels, int channel,
                       int64_t count, real *restrict row) {
    for (int64_t x = 0; x < count; x++)
        row[x] = widens ? ((const float *)pixels)[x * channels + channel]
                        : ((const real *)pixels)[x * channels + channel];
}

INLINE void pick_as(bool widens, const tile_pair *pair, const void *pixels, int channel,
                    int64_t count) {
    if (pair->problem->channels == 2)
        pick_among(2, widens, pixels, channel, count, pair->row);
    else if (pair->problem->channels == 3)
        pick_among(3, widens, pixels, channel, count, pair->row);
    else
        pick_among(4, widens, pixels, channel, count, pair->row);
}

/* Whether a row lies past the half's inputs, or in a zero border. */
static bool row_is_blank(const tile_pair *pair, row_index at) {
    if (at.half >= pair->half_count || at.y >= inputs_of(pair, at.half, AXIS_Y) ||
        at.z >= inputs_of(pair, at.half, AXIS_Z))
        return true;
    const operands *operands = &pair->halves[at.half].operands;
    int64_t y = operands->top + at.y - pair->problem->filter->trimmed.anchor_y;
    int64_t z = operands->front + at.z - pair->problem->filter->trimmed.anchor_z;
    return pair->problem->border == CONV_BORDER_ZERO &&
           (y < 0 || y >= operands->in.height || z < 0 || z >= operands->in.depth);
}

/* One channel of an input row, with zeros to fill its last vector. It lasts until the next call. */
static const real *load_row(const tile_pair *pair, int channel, row_index at) {
    const strip *half = &pair->halves[at.half];
    const int64_t count = inputs_of(pair, at.half, AXIS_X);
    const bool is_gray = pair->problem->channels == 1;
    const void *pixels = strip_row_in_place(half, at.y, at.z);
    if (pixels && is_gray && count % LANES == 0)
        return pixels;
    if (!pixels || is_gray) {
        strip_load(half, at.y, at.z, pair->pixels);
        pixels = pair->pixels;
    }
    if (is_widened(pair))
        pick_as(true, pair, pixels, channel, count);
    else if (!is_gray)
        pick_as(false, pair, pixels, channel, count);
    real *row = is_gray ? pair->pixels : pair->row;
    for (int64_t x = count; x % LANES != 0; x++)
        row[x] = 0;
    return row;
}

INLINE void interleave_as(int channels, bool narrows, const real *const *rows, int64_t count,
                          void *restrict pixels) {
    for (int64_t x = 0; x < count; x++) {
        UNROLL
        for (int channel = 0; channel < channels; channel++)
            if (narrows)
                ((float *)pixels)[x * channels + channel] = (float)rows[channel][x];
            else
                ((real *)pixels)[x * channels + channel] = rows[channel][x];
    }
}

INLINE void interleave_row(bool narrows, const tile_pair *pair, row_index at) {
    const real *rows[MOST_CHANNELS];
    for (int channel = 0; channel < MOST_CHANNELS; channel++)
        rows[channel] = sums_row(pair, channel < pair->channels ? channel : 0, at);
    int64_t count = round_up(outputs_of(pair, at.half)->width, LANES);
    if (pair->problem->channels == 2)
        interleave_as(2, narrows, rows, count, pair->pixels);
    else if (pair->problem->channels == 3)
        interleave_as(3, narrows, rows, count, pair->pixels);
    else
        interleave_as(4, narrows, rows, count, pair->pixels);
}

static void store_sums(tile_pair *pair) {
    for (row_index at = FIRST_ROW; next_row(pair, false, &at);) {
        if (pair->problem->channels == 1)
            memcpy(pair->pixels, sums_row(pair, 0, at), (size_t)pair->sums_pitch * sizeof(real));
        else if (is_widened(pair))
            interleave_row(true, pair, at);
        else
            interleave_row(false, pair, at);
        strip_store(&pair->halves[at.half], at.y, at.z, pair->pixels);
    }
}

/* Sets one channel's sums: those that are marked, or without marks all of them. */
static void set_sums(const tile_pair *pair, int channel, const word *marks, real value) {
    for (row_index at = FIRST_ROW; next_row(pair, false, &at);) {
        real *sums = sums_row(pair, channel, at);
        const int64_t start = marks_at(pair, at), width = outputs_of(pair, at.half)->width;
        for (int64_t x = 0; x < width; x += LANES)
            *(reals *)(sums + x) = marks ? choose(marked_lanes(marks + start + x, row_bit(at.y)),
                                                  splat(value), load(sums + x))
                                         : splat(value);
    }
}

#endif
