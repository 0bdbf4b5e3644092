#include "gpu/variants/fft_layout.h"

#include <assert.h>

#include "base/numbers.h"
#include "gpu/costs.h"
#include "gpu/tuning.h"

/* Batches that fit a cache are slower than these, since their launches are too short. */
#define BATCH_BYTES (192 * MIB)
#define DEEP_TILE_BYTES (1024 * MIB)

enum {
    SHORTEST_SIDE = 8,
    LONGEST_SIDE = 8192, /* unless the filter is long */
    TALLEST = 3 << 14,   /* within a grid's side */
    LONGEST_ROW = 1 << 26,
    DEEPEST = 4096,
    LARGEST_BATCH = 1023,
    LAUNCHES_PER_BATCH = 9,
    MOST_LONE_COLUMNS = 128,
    MOST_LONE_ROWS = 32,
    LARGEST_PAGE_OF_ROWS = 1 << 23,
    SHORT_BATCH_SAMPLES = 1 << 15
};

/* A side is packed as a number under 32 and the power of two that multiplies it. */
enum { DIGIT_BITS = 5, SIDE_BITS = 2 * DIGIT_BITS, COUNT_BITS = 13 };

static int64_t pack_side(int side) {
    int shift = 0;
    while (side >> shift >= 1 << DIGIT_BITS)
        shift++;
    assert(side >> shift << shift == side);
    return shift << DIGIT_BITS | side >> shift;
}

int64_t fft_pack_layout(fft_layout layout) {
    int64_t counts = ((int64_t)layout.lean_depth << COUNT_BITS | layout.batch) << COUNT_BITS |
                     layout.useful_depth;
    return (counts << SIDE_BITS | pack_side(layout.height)) << SIDE_BITS | pack_side(layout.width);
}

static int take_bits(int64_t *packed, int count) {
    int bits = (int)(*packed & ((1 << count) - 1));
    *packed >>= count;
    return bits;
}

static int take_side(int64_t *packed) {
    int digit = take_bits(packed, DIGIT_BITS);
    return digit << take_bits(packed, DIGIT_BITS);
}

fft_layout fft_unpack_layout(int64_t packed) {
    fft_layout layout;
    layout.width = take_side(&packed);
    layout.height = take_side(&packed);
    layout.useful_depth = take_bits(&packed, COUNT_BITS);
    layout.batch = take_bits(&packed, COUNT_BITS);
    layout.lean_depth = take_bits(&packed, COUNT_BITS);
    return layout;
}

/* Transforms are quickest for powers of two that fit a group's local memory. That holds a longer
 * side where only rows are transformed. */
static double cost_per_sample(int side, bool takes_rows) {
    double factor = side < 128                                   ? FFT_UNDER_128_FACTOR
                    : side <= (takes_rows ? LONGEST_SIDE : 1024) ? 1
                    : side <= 2048                               ? FFT_OVER_1024_FACTOR
                                                                 : FFT_OVER_2048_FACTOR;
    return factor * (side & (side - 1) ? FFT_UNEVEN_SIDE_FACTOR : 1);
}

/* The side that covers the outputs at least cost, in `fewest` tiles or more; or else the shortest
 * that holds the filter. The sides are 8, 9, 10 and 12 times a power of two, and even,
 * since a vector holds two frequencies. */
static int choose_side(int filter_side, int64_t outputs, int longest, int64_t fewest,
                       bool takes_rows) {
    static const int eighths[] = {8, 9, 10, 12};
    int best = 0;
    double least = INFINITY;
    for (int power = SHORTEST_SIDE; power <= LONGEST_ROW; power *= 2)
        for (int k = 0; k < COUNT_OF(eighths); k++) {
            int side = power / 8 * eighths[k];
            if (side < filter_side || side % 2)
                continue;
            int64_t tiles = divide_up(outputs, side - filter_side + 1);
            if (best && (side > longest || tiles < fewest))
                return best;
            double cost = (double)tiles * side * cost_per_sample(side, takes_rows);
            best = cost < least ? side : best;
            least = fmin(least, cost);
        }
    return best;
}

tiling fft_tiling(fft_layout layout, const problem *problem, const array *out) {
    const stencil *filter = &problem->filter->trimmed;
    assert(layout.width >= filter->width && layout.height >= filter->height);
    tiling tiling = {layout.width,
                     layout.height,
                     fft_tile_depth(layout, problem),
                     layout.width - filter->width + 1,
                     layout.height - filter->height + 1,
                     .useful_depth = layout.useful_depth,
                     .whole = problem->filter->whole,
                     .positive = problem->filter->negative_sum == 0,
                     .divided_later = problem->divided_later,
                     .is_rough = problem->is_rough};
    tiling.pages = tiling.depth;
    /* A window is joined from its blocks and the columns left over, so the root is the best side.
     */
    if (filter->width > MOST_LONE_COLUMNS)
        tiling.block_shift = ilogb(filter->width) / 2;
    tiling.across = (int)divide_up(out->width, tiling.useful_width);
    tiling.down = (int)divide_up(out->height, tiling.useful_height);
    tiling.deep = (int)divide_up(out->depth, tiling.useful_depth);
    tiling.pairs = (int)divide_up((int64_t)tiling.across * tiling.down * tiling.deep, 2);
    return tiling;
}

tiling fft_tiling_of_operands(fft_layout layout, const problem *problem, const operands *operands) {
    const stencil *filter = &problem->filter->trimmed;
    tiling tiling = fft_tiling(layout, problem, &operands->out);
    if (tiling.deep == 1 && operands->in.depth <= layout.lean_depth) {
        tiling.pages = layout.lean_depth;
        tiling.first_page =
            (int)min64(max64(filter->anchor_z - operands->front, 0), tiling.depth - tiling.pages);
    }
    return tiling;
}

double fft_run_ms(const gpu *gpu, fft_layout layout, const problem *problem,
                  const operands *operands) {
    const stencil *filter = &problem->filter->trimmed;
    const array *out = &operands->out;
    tiling tiling = fft_tiling_of_operands(layout, problem, operands);
    int64_t batches = divide_up(tiling.pairs * out->channels * out->items, layout.batch);
    double page_bytes = (double)(layout.batch * fft_page_bytes(layout, problem));
    double pages = tiling.pages + tiling.useful_depth;
    double passes = fft_takes_rows(problem)
                        ? FFT_ROW_PASSES * pages * cost_per_sample(tiling.width, true)
                        : FFT_PASSES * pages * cost_per_sample(tiling.width, false) *
                              cost_per_sample(tiling.height, false);
    passes +=
        problem->filter->members > 1 ? filter->depth : 0; /* no cache holds a bank's spectra */
    double frequencies = (double)layout.batch * tiling.width * tiling.height;
    /* A group takes as long over less than its whole cell. */
    double waste = (double)round_up(tiling.height, FFT_ROWS) / tiling.height *
                   (double)round_up(tiling.width, FFT_THREADS) / tiling.width;
    double instructions = frequencies * ((FFT_SAMPLE_COST + FFT_CUTTING_COST * waste) * pages +
                                         4.0 * tiling.useful_depth * filter->depth);
    const double scan_ms = type_is_float(problem->in_type) && !problem->is_rough
                               ? FFT_SCANNED_ROW_MS * (filter->height - 1)
                               : 0;
    return scan_ms * (double)batches +
           LAUNCH_MS * (2 + (LAUNCHES_PER_BATCH - 1) * (double)batches) +
           gpu_launch_ms(gpu, instructions * gpu_instruction_cost(gpu, problem->in_type),
                         passes * page_bytes) *
               (double)batches;
}

/* Sets the depth and the batch. There are two buffers for the tiles, the filter's spectrum, and a
 * little to survey the tiles. */
static fft_layout fit(fft_layout layout, const problem *problem, const array *out, int64_t memory,
                      int64_t largest_buffer) {
    const stencil *filter = &problem->filter->trimmed;
    int64_t page_bytes = fft_page_bytes(layout, problem);
    int64_t pages = (memory / (page_bytes + page_bytes / 32) - fft_filter_pages(problem)) / 2;
    pages = min64(pages, largest_buffer / page_bytes);
    if (pages < filter->depth || fft_filter_pages(problem) > largest_buffer / page_bytes)
        return (fft_layout){0};
    int64_t wanted =
        filter->depth > 1 ? max64(DEEP_TILE_BYTES / page_bytes, INT64_C(2) * filter->depth) : 1;
    int64_t useful = min64(min64(pages, wanted) - filter->depth + 1, DEEPEST);
    layout.useful_depth = (int)divide_up(out->depth, divide_up(out->depth, useful));
    tiling tiling = fft_tiling(layout, problem, out);
    int64_t most = min64(max64(BATCH_BYTES / page_bytes / tiling.depth, 1),
                         min64(min64(pages, LONGEST_GRID_SIDE) / tiling.depth, LARGEST_BATCH));
    int64_t pairs = tiling.pairs * out->channels * out->items;
    layout.batch = (int)divide_up(pairs, divide_up(pairs, most));
    return layout;
}

/* Lone rows are shared evenly among an even number of tiles, which then make whole pairs. */
static int choose_height(const problem *problem, int width, int64_t outputs, int longest) {
    if (!fft_takes_rows(problem))
        return choose_side(problem->filter->trimmed.height, outputs, (int)min64(longest, TALLEST),
                           1, false);
    int64_t most =
        max64(min64(min64((int64_t)longest * MOST_LONE_ROWS, LARGEST_PAGE_OF_ROWS) / width,
                    MOST_LONE_ROWS),
              1);
    return (int)divide_up(outputs, 2 * divide_up(outputs, 2 * most));
}

fft_layout fft_short_layout(fft_layout layout, const problem *problem) {
    if (fft_takes_rows(problem) && fft_filter_pages(problem) == 1) {
        layout.batch = (int)min64(max64(SHORT_BATCH_SAMPLES / layout.width, 1),
                                  (int64_t)layout.batch * layout.height);
        layout.batch = (int)min64(layout.batch, LARGEST_BATCH);
        layout.height = 1;
    }
    return layout;
}

static int64_t longest_side(const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    return max64(max64(min64(8 * (int64_t)filter->width, LONGEST_ROW),
                       min64(4 * (int64_t)filter->height, TALLEST)),
                 LONGEST_SIDE);
}

/* One more tile across may cost nothing, where the last would have had no partner. */
static fft_layout best_layout(const gpu *gpu, const problem *problem, const operands *operands,
                              int longest) {
    const stencil *filter = &problem->filter->trimmed;
    const array *out = &operands->out;
    int64_t marks = divide_up(out->width, 32) * 4 * out->height * out->channels * array_pages(out);
    fft_layout best = {0};
    if (filter->height > TALLEST / 2 || filter->depth > CONV_MAX_FILTER_SIDE)
        return best;
    double least = INFINITY;
    for (; longest >= SHORTEST_SIDE; longest /= 2)
        for (int fewest = 1; fewest <= 2; fewest++) {
            fft_layout sides = {.width = choose_side(filter->width, out->width, longest, fewest,
                                                     fft_takes_rows(problem))};
            sides.height = choose_height(problem, sides.width, out->height, longest);
            fft_layout layout =
                fit(sides, problem, out, operands->memory - marks, gpu->base.largest_buffer);
            longest = (int)min64(longest, 2 * max64(sides.width, sides.height) - 1);
            if (problem->border == CONV_BORDER_ZERO && layout.useful_depth == out->depth &&
                operands->in.depth < min64(out->depth + filter->depth - 1, DEEPEST))
                layout.lean_depth = (int)operands->in.depth;
            double ms = layout.batch ? fft_run_ms(gpu, layout, problem, operands) : INFINITY;
            if (fewest == 2 && ms > 1.5 * least)
                return best;
            best = ms < least ? layout : best;
            least = fmin(least, ms);
        }
    return best;
}

fft_layout fft_choose_layout(const gpu *gpu, const problem *problem, const operands *operands) {
    const fft_layout best = best_layout(gpu, problem, operands, (int)longest_side(problem));
    return best.batch ? best : best_layout(gpu, problem, operands, SHORTEST_SIDE);
}

bool fft_has_layout(const gpu *gpu, const problem *problem, const operands *operands) {
    return best_layout(gpu, problem, operands, SHORTEST_SIDE).batch > 0;
}
