/* Marks: one bit for each sample of a pair, or for each output, which has the position of the first
 * sample under its filter. A word holds WORD_BITS rows of one column, so that a vector of samples
 * meets a vector of words. */
#ifndef CONV_CPU_FFT_SIMD_MARKS_H
#define CONV_CPU_FFT_SIMD_MARKS_H

#include "cpu/fft/simd/weights.h"

/* The words in a row of them, a page, a half and a whole set of marks. */
typedef struct mark_shape {
    int64_t row, page, half, all;
} mark_shape;

static mark_shape mark_shape_of(const tiling *tiling) {
    mark_shape shape = {.row = round_up(tiling->inputs[AXIS_X], LANES)};
    shape.page = shape.row * divide_up(tiling->inputs[AXIS_Y], WORD_BITS);
    shape.half = shape.page * tiling->inputs[AXIS_Z];
    shape.all = shape.half * HALVES;
    return shape;
}

/* Shifted reads pass the end by up to a row and a vector, for bits that no output needs. */
static int64_t marks_room(const mark_shape *shape) {
    return shape->all + shape->row + LANES;
}

static inline int64_t marks_row(const mark_shape *shape, int half, int64_t y, int64_t z) {
    return half * shape->half + z * shape->page + y / WORD_BITS * shape->row;
}

static inline word row_bit(int64_t y) {
    return (word)1 << y % WORD_BITS;
}

INLINE words load_words(const word *from) {
    return (words)load(from);
}

INLINE ints marked_lanes(const word *marks, word bit) {
    return (load_words(marks) & bit) != 0;
}

static void marks_clear(const mark_shape *shape, word *marks) {
    memset(marks, 0, (size_t)marks_room(shape) * sizeof(word));
}

static void marks_copy(const mark_shape *shape, word *to, const word *from) {
    memcpy(to, from, (size_t)marks_room(shape) * sizeof(word));
}

typedef enum mark_rule { IN_BOTH, IN_EITHER, IN_FIRST_ONLY } mark_rule;

/* Keeps in `first` what the rule says, and returns whether that is anything. */
static bool marks_combine(const mark_shape *shape, word *first, mark_rule rule,
                          const word *second) {
    words any = {0};
    for (int64_t at = 0, all = shape->all; at < all; at += LANES) {
        words a = load_words(first + at), b = load_words(second + at);
        any |= *(words *)(first + at) = rule == IN_BOTH     ? a & b
                                        : rule == IN_EITHER ? a | b
                                                            : a & ~b;
    }
    return any_bit(any);
}

/* Adds the outputs of one half. */
static void mark_outputs(const mark_shape *shape, word *marks, int half, const array *out) {
    for (int64_t z = 0; z < out->depth; z++)
        for (int64_t y = 0; y < out->height; y += WORD_BITS) {
            word rows = out->height - y < WORD_BITS ? row_bit(out->height) - 1 : ~(word)0;
            word *row = marks + marks_row(shape, half, y, z);
            for (int64_t x = 0, width = out->width; x < width; x++)
                row[x] = rows;
        }
}

static inline bool cell_is_marked(const word *marks, int64_t y) {
    return any_bit(load_words(marks) & (word)((1 << CELL_ROWS) - 1) << y % WORD_BITS);
}

static int64_t marked_cells(const mark_shape *shape, const word *marks) {
    int64_t cells = 0;
    for (int64_t at = 0; at < shape->all; at += LANES)
        if (any_bit(load_words(marks + at)))
            for (int y = 0; y < WORD_BITS; y += CELL_ROWS)
                cells += cell_is_marked(marks + at, y);
    return cells;
}

/* The marks `down` rows further on, which is under WORD_BITS. */
INLINE words marks_below(const word *from, int64_t row, int down) {
    return load_words(from) >> down | load_words(from + row) << 1 << (WORD_BITS - 1 - down);
}

/* Marks each position that is `distance` before a marked one. */
static void marks_extend(const mark_shape *shape, word *marks, int axis, int64_t distance) {
    const int64_t row = shape->row, all = shape->all;
    int64_t ahead = axis == AXIS_X   ? distance
                    : axis == AXIS_Y ? marks_row(shape, 0, distance, 0)
                                     : marks_row(shape, 0, 0, distance);
    int down = axis == AXIS_Y ? (int)(distance % WORD_BITS) : 0;
    for (int64_t at = 0; at + ahead < all; at += LANES)
        *(words *)(marks + at) |=
            down ? marks_below(marks + at + ahead, row, down) : load_words(marks + at + ahead);
}

/* From marked samples to the outputs that have one under the filter's rectangle. */
static void marks_dilate_by_box(const mark_shape *shape, word *marks, const stencil *taps) {
    for (int axis = 0; axis < FILTER_AXES; axis++)
        for (int64_t done = 1, side = stencil_side(taps, axis); done < side; done *= 2)
            marks_extend(shape, marks, axis, min64(done, side - done));
}

/* Marked samples, made ready to be dilated by the taps themselves. */
typedef struct mark_source {
    word *dilations; /* set k marks each position with a mark among the 2^k from it along x */
    interval bounds[HALVES][FILTER_AXES]; /* of the marks; along y, in words */
} mark_source;

static int floor_log2(int64_t length) {
    return 63 - __builtin_clzll((unsigned long long)length);
}

static void widen_interval(interval *bounds, int64_t first, int64_t count) {
    bounds->first = (int32_t)(bounds->end ? min64(bounds->first, first) : first);
    bounds->end = (int32_t)max64(bounds->end, first + count);
}

static mark_source mark_source_of(const mark_shape *shape, const word *marks, int64_t width,
                                  word *dilations) {
    mark_source source = {.dilations = dilations};
    for (int64_t at = 0; at < shape->all; at += shape->row) {
        interval *bounds = source.bounds[at / shape->half], found = {0};
        for (int64_t x = 0; x < shape->row; x += LANES)
            if (any_bit(load_words(marks + at + x)))
                widen_interval(&found, x, LANES);
        if (found.end) {
            widen_interval(&bounds[AXIS_X], found.first, found.end - found.first);
            widen_interval(&bounds[AXIS_Y], at % shape->page / shape->row, 1);
            widen_interval(&bounds[AXIS_Z], at % shape->half / shape->page, 1);
        }
    }
    marks_copy(shape, dilations, marks);
    for (int k = 0; k < floor_log2(width); k++, dilations += marks_room(shape)) {
        marks_copy(shape, dilations + marks_room(shape), dilations);
        marks_extend(shape, dilations + marks_room(shape), AXIS_X, INT64_C(1) << k);
    }
    return source;
}

/* Marks the outputs of a half for which a run of taps, in row `y` of page `z`, meets a mark. */
static void dilate_by_run(const mark_shape *shape, const mark_source *source, int half,
                          const int64_t *outputs, interval run, int64_t y, int64_t z, word *to) {
    const interval *bounds = source->bounds[half];
    const int power = floor_log2(run.end - run.first), down = (int)(y % WORD_BITS);
    const int64_t row = shape->row, second = run.end - run.first - (1 << power);
    const int64_t left = max64(bounds[AXIS_X].first - run.end + 1, 0) / LANES * LANES;
    const int64_t right = min64(bounds[AXIS_X].end - run.first, outputs[AXIS_X]);
    const int64_t top = max64(bounds[AXIS_Y].first - y / WORD_BITS - 1, 0);
    const int64_t bottom =
        min64(bounds[AXIS_Y].end - y / WORD_BITS, divide_up(outputs[AXIS_Y], WORD_BITS));
    const int64_t back = min64(bounds[AXIS_Z].end - z, outputs[AXIS_Z]);
    const word *from =
        source->dilations + power * marks_room(shape) + marks_row(shape, 0, y, z) + run.first;
    for (int64_t page = max64(bounds[AXIS_Z].first - z, 0); page < back; page++)
        for (int64_t start = marks_row(shape, half, top * WORD_BITS, page), k = top; k < bottom;
             k++, start += row)
            for (int64_t at = start + left; at < start + right; at += LANES)
                *(words *)(to + at) |=
                    marks_below(from + at, row, down) | marks_below(from + at + second, row, down);
}

/* Adds to `to` the outputs that have a tap on a marked sample: a tap of that sign, unless it is 0.
 */
static void marks_dilate_by_taps(const mark_shape *shape, const mark_source *source,
                                 const weights *filter, int sign, const int64_t *outputs,
                                 word *to) {
    for (int64_t z = 0; z < filter->depth; z++)
        for (int64_t y = 0; y < filter->height; y++) {
            const real *row = weights_row(filter, y, z);
            for (interval run = {0}; run.first < filter->width; run.first = ++run.end) {
                while (run.end < filter->width && row[run.end] != 0 &&
                       (real)sign * row[run.end] >= 0)
                    run.end++;
                for (int half = 0; run.end > run.first && half < HALVES; half++)
                    dilate_by_run(shape, source, half, outputs, run, y, z, to);
            }
        }
}

#endif
