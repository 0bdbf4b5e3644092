/* A piece's working memory, and the way of its rows from the image and back to it. */
#ifndef CONV_CPU_FFT_SIMD_PIECE_H
#define CONV_CPU_FFT_SIMD_PIECE_H

#include "cpu/fft/code.h"
#include "cpu/fft/simd/marks.h"

typedef struct piece {
    fft_worker *worker;
    const problem *problem;
    const tiling *grid;
    const weights *filter;
    int half_count;
    strip halves[HALVES];
    int channels; /* that are filtered */

    pair *data;                /* for the transform, and afterwards for the direct sums' samples */
    real *sums[MOST_CHANNELS]; /* see sums_row() */
    int64_t sums_pitch;
    real *row;    /* one channel */
    void *pixels; /* a row of every channel, in the problem's arithmetic */
    interval *runs;

    mark_shape shape;
    word *open;         /* the outputs that a transform may serve */
    word *weak;         /* those with too small a divisor for that, but not 0 */
    word *pending;      /* those of `open` that this channel has yet to get */
    word *strays;       /* those that it will sum directly */
    word *loud, *spare; /* for samples, and then for the outputs that they reach */
    word *up, *down;    /* outputs that are +infinity, or -infinity; NaN has both */
    word *levels;       /* for a mark_source */
    bool has_closed, has_non_finite;
    double coverage; /* the least share of the largest possible divisor, among `open` */
    bool is_stored;
} piece;

/* Room for a row's runs of samples that are not 0, and for an empty one to end them. */
static int64_t runs_pitch(const mark_shape *shape) {
    return shape->row / LANES / 2 + 2;
}

static void take_buffers(piece *part, arena *memory) {
    const tiling *grid = part->grid;
    const int64_t rows = grid->inputs[AXIS_Y] * grid->inputs[AXIS_Z], row = part->shape.row;
    int64_t pairs = max64(transform_pairs(&grid->size), rows * row / LANES / 2 + 1);
    part->data = arena_take(memory, pairs, sizeof(pair));
    part->row = arena_take(memory, row, sizeof(real));
    part->pixels = arena_take(
        memory, row * part->problem->channels + part->worker->simd->tile_samples, sizeof(real));
    word **sets[] = {&part->open, &part->pending, &part->loud, &part->spare,
                     &part->weak, &part->strays,  &part->up,   &part->down};
    for (size_t k = 0; k < sizeof sets / sizeof(word **); k++)
        *sets[k] = arena_take(memory, marks_room(&part->shape), sizeof(word));
    int64_t levels = level_under(part->problem->filter->trimmed.width) + 1;
    part->levels = arena_take(memory, levels * marks_room(&part->shape), sizeof(word));
    part->runs = arena_take(memory, rows * runs_pitch(&part->shape), sizeof(interval));
    int64_t sums = part->sums_pitch * grid->outputs[AXIS_Y] * grid->outputs[AXIS_Z] * HALVES;
    for (int channel = 0; channel < part->channels; channel++)
        part->sums[channel] = arena_take(memory, sums, sizeof(real));
}

/* Returns the bytes taken. Without scratch memory it only counts them, for the largest tiles. */
static int64_t piece_begin(piece *part, fft_worker *worker, int64_t index) {
    const tiling *grid = worker->grid;
    *part = (piece){.worker = worker,
                    .problem = worker->problem,
                    .grid = grid,
                    .filter = worker->prepared,
                    .half_count = (int)min64(HALVES, grid->tiles_per_item -
                                                         index % grid->pieces_per_item * HALVES),
                    .channels = worker->problem->channels - (worker->problem->alpha == ALPHA_KEPT),
                    .sums_pitch = round_up(grid->outputs[AXIS_X], LANES),
                    .shape = mark_shape_of(grid),
                    .coverage = 1};
    arena memory = {.memory = worker->scratch};
    take_buffers(part, &memory);
    for (int half = 0; half < part->half_count; half++) {
        int64_t first = index / grid->pieces_per_item * grid->tiles_per_item +
                        index % grid->pieces_per_item * HALVES;
        int64_t tile = worker->scratch ? first + half : 0;
        part->halves[half] =
            (strip){.problem = part->problem,
                    .simd = worker->simd,
                    .operands = tiling_tile(grid, part->problem, worker->operands, tile),
                    .scratch = memory};
        strip_begin(&part->halves[half]);
        memory = part->halves[half].scratch;
    }
    return memory.used;
}

static inline const array *outputs_of(const piece *part, int half) {
    return &part->halves[half].operands.out;
}

static inline int64_t inputs_of(const piece *part, int half, int axis) {
    return outputs_of(part, half)->size[axis] +
           stencil_side(&part->problem->filter->trimmed, axis) - 1;
}

/* A place in a piece: a row of inputs or of outputs. */
typedef struct place {
    int half;
    int64_t y, z;
} place;

/* Goes through the rows of outputs, or of inputs. Start from FIRST_ROW. */
#define FIRST_ROW ((place){.y = -1})
static bool next_row(const piece *part, bool of_inputs, place *at) {
    const array *out = outputs_of(part, at->half);
    if (++at->y < (of_inputs ? inputs_of(part, at->half, AXIS_Y) : out->height))
        return true;
    at->y = 0;
    if (++at->z < (of_inputs ? inputs_of(part, at->half, AXIS_Z) : out->depth))
        return true;
    at->z = 0;
    return ++at->half < part->half_count;
}

static inline real *sums_row(const piece *part, int channel, place at) {
    const int64_t *outputs = part->grid->outputs;
    return part->sums[channel] +
           ((at.half * outputs[AXIS_Z] + at.z) * outputs[AXIS_Y] + at.y) * part->sums_pitch;
}

static inline int64_t marks_at(const piece *part, place at) {
    return marks_row(&part->shape, at.half, at.y, at.z);
}

/* Whether float64 code is at work on a float32 problem. */
static inline bool is_widened(const piece *part) {
    return PRECISE && part->problem->in_type != CONV_F64;
}

/* The compiler turns these loops into shuffles, once it knows the number of channels. */
INLINE void pick_among(int channels, bool widens, const void *restrict pixels, int channel,
                       int64_t count, real *restrict row) {
    for (int64_t x = 0; x < count; x++)
        row[x] = widens ? ((const float *)pixels)[x * channels + channel]
                        : ((const real *)pixels)[x * channels + channel];
}

INLINE void pick_as(bool widens, const piece *part, const void *pixels, int channel,
                    int64_t count) {
    if (part->problem->channels == 2)
        pick_among(2, widens, pixels, channel, count, part->row);
    else if (part->problem->channels == 3)
        pick_among(3, widens, pixels, channel, count, part->row);
    else
        pick_among(4, widens, pixels, channel, count, part->row);
}

/* Whether a row lies past the half's inputs, or in a zero border. */
static bool row_is_blank(const piece *part, place at) {
    if (at.half >= part->half_count || at.y >= inputs_of(part, at.half, AXIS_Y) ||
        at.z >= inputs_of(part, at.half, AXIS_Z))
        return true;
    const operands *operands = &part->halves[at.half].operands;
    int64_t y = operands->top + at.y - part->problem->filter->trimmed.anchor_y;
    int64_t z = operands->front + at.z - part->problem->filter->trimmed.anchor_z;
    return part->problem->border == CONV_BORDER_ZERO &&
           (y < 0 || y >= operands->in.height || z < 0 || z >= operands->in.depth);
}

/* One channel of an input row, with zeros to fill its last vector. It lasts until the next call. */
static const real *load_row(const piece *part, int channel, place at) {
    const strip *half = &part->halves[at.half];
    const int64_t count = inputs_of(part, at.half, AXIS_X);
    const bool is_gray = part->problem->channels == 1;
    const void *pixels = strip_row_in_place(half, at.y, at.z);
    if (pixels && is_gray && count % LANES == 0)
        return pixels;
    if (!pixels || is_gray) {
        strip_load(half, at.y, at.z, part->pixels);
        pixels = part->pixels;
    }
    if (is_widened(part))
        pick_as(true, part, pixels, channel, count);
    else if (!is_gray)
        pick_as(false, part, pixels, channel, count);
    real *row = is_gray ? part->pixels : part->row;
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

INLINE void interleave_row(bool narrows, const piece *part, place at) {
    const real *rows[MOST_CHANNELS];
    for (int channel = 0; channel < MOST_CHANNELS; channel++)
        rows[channel] = sums_row(part, channel < part->channels ? channel : 0, at);
    int64_t count = round_up(outputs_of(part, at.half)->width, LANES);
    if (part->problem->channels == 2)
        interleave_as(2, narrows, rows, count, part->pixels);
    else if (part->problem->channels == 3)
        interleave_as(3, narrows, rows, count, part->pixels);
    else
        interleave_as(4, narrows, rows, count, part->pixels);
}

static void store_sums(piece *part) {
    for (place at = FIRST_ROW; next_row(part, false, &at);) {
        if (part->problem->channels == 1)
            memcpy(part->pixels, sums_row(part, 0, at), (size_t)part->sums_pitch * sizeof(real));
        else if (is_widened(part))
            interleave_row(true, part, at);
        else
            interleave_row(false, part, at);
        strip_store(&part->halves[at.half], at.y, at.z, part->pixels);
    }
}

/* Sets one channel's sums: those that are marked, or without marks all of them. */
static void set_sums(const piece *part, int channel, const word *marks, real value) {
    for (place at = FIRST_ROW; next_row(part, false, &at);) {
        real *sums = sums_row(part, channel, at);
        const int64_t start = marks_at(part, at), width = outputs_of(part, at.half)->width;
        for (int64_t x = 0; x < width; x += LANES)
            *(reals *)(sums + x) = marks ? either(marked_lanes(marks + start + x, row_bit(at.y)),
                                                  every_lane(value), reals_at(sums + x))
                                         : every_lane(value);
    }
}

#endif
