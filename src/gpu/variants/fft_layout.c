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
    TYPICAL_SIDE = 512,
    LONGEST_SIDE = 8192, /* unless the filter is long */
    TALLEST = 3 << 14,   /* within a grid's side */
    LONGEST_ROW = 1 << 26,
    DEEPEST = 4096,
    LAUNCHES_PER_BATCH = 10,
    MOST_LONE_COLUMNS = 128,
    MOST_LISTED_OUTPUTS = 256, /* for each compute unit; then rolled.cl overtakes listed.cl */
    SHORTEST_OF_MANY_PIECES = 8 * FFT_THREADS
};

/* A side is packed as a number under 32 and the power of two that multiplies it. */
enum { DIGIT_BITS = 5, SIDE_BITS = 2 * DIGIT_BITS, DEPTH_BITS = 13, BATCH_BITS = 16 };

static int64_t pack_side(int side) {
    int shift = 0;
    while (side >> shift >= 1 << DIGIT_BITS)
        shift++;
    assert(side >> shift << shift == side);
    return shift << DIGIT_BITS | side >> shift;
}

int64_t fft_pack_layout(fft_layout layout) {
    int64_t counts = ((int64_t)layout.lean_depth << BATCH_BITS | layout.batch) << DEPTH_BITS |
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
    layout.useful_depth = take_bits(&packed, DEPTH_BITS);
    layout.batch = take_bits(&packed, BATCH_BITS);
    layout.lean_depth = take_bits(&packed, DEPTH_BITS);
    return layout;
}

/* ---- Tiles along one axis ---- */

typedef struct reach {
    int64_t outputs;
    int filter_side;
    int64_t shared_zeros;
} reach;

/* At most half of the outputs count on shared zeros, since other operands may have no border. */
static reach reach_along(const problem *problem, const operands *operands, int axis) {
    const int64_t outputs = operands->out.size[axis];
    return (reach){outputs, stencil_side(&problem->filter->trimmed, axis),
                   min64(problem_shared_zeros(problem, operands, axis), outputs / 2)};
}

static int useful_side(int side, reach along) {
    const int plain = side - along.filter_side + 1;
    return plain + along.shared_zeros >= along.outputs ? (int)max64(along.outputs, 1) : plain;
}

/* A library transforms an axis in one stage if local memory holds it, and it holds several columns
 * at once. Longer sides take more stages. */
static double passes_along(const problem *problem, int axis, int side) {
    static const double passes[][2] = {FFT_ONE_STAGE_PASSES, FFT_TWO_STAGE_PASSES,
                                       FFT_THREE_STAGE_PASSES};
    const bool is_uneven = side & (side - 1);
    const int64_t bytes = (int64_t)side * 2 * gpu_real_bytes(problem);
    const int more_stages = axis == AXIS_X
                                ? (bytes > 64 * KIB) + (bytes > 256 * KIB)
                                : (bytes > (is_uneven ? 5 : 8) * KIB) + (side > LONGEST_SIDE);
    return side > 1 ? passes[more_stages][is_uneven] : 0;
}

/* Over a page, on its way in or out. */
static double passes_for(const problem *problem, int width, int height) {
    return (FFT_OWN_PASSES + passes_along(problem, AXIS_X, width) +
            passes_along(problem, AXIS_Y, height)) *
           (width < 128 ? FFT_UNDER_128_FACTOR : 1) *
           (height > 1 && height < 128 ? FFT_UNDER_128_FACTOR : 1);
}

/* The side that covers the outputs at least cost, in `fewest` tiles or more; or else the shortest
 * that holds the filter. The sides are 8, 9, 10 and 12 times a power of two. They are even, since a
 * vector holds two frequencies, and a lone row must make equal pieces. */
static int choose_side(const problem *problem, const operands *operands, int axis, int longest,
                       int64_t fewest) {
    static const int eighths[] = {8, 9, 10, 12};
    const reach along = reach_along(problem, operands, axis);
    const bool is_lone_row = problem->filter->trimmed.height == 1;
    const int other = is_lone_row ? 1 : TYPICAL_SIDE;
    int best = 0;
    double least = INFINITY;
    for (int power = SHORTEST_SIDE; power <= LONGEST_ROW; power *= 2)
        for (int k = 0; k < COUNT_OF(eighths); k++) {
            int side = power / 8 * eighths[k];
            if (side < along.filter_side || side % (is_lone_row ? FFT_ROWS : 2))
                continue;
            int64_t tiles = divide_up(along.outputs, useful_side(side, along));
            if (best && (side > longest || tiles < fewest))
                return best;
            double cost = (double)tiles * side *
                          (axis == AXIS_X ? passes_for(problem, side, other)
                                          : passes_for(problem, other, side));
            best = cost < least ? side : best;
            least = fmin(least, cost);
        }
    return best;
}

/* ---- The tiling ---- */

static void cut_into_pieces(tiling *tiling) {
    tiling->height =
        tiling->width >= WINDOW_ROWS * SHORTEST_OF_MANY_PIECES ? WINDOW_ROWS : FFT_ROWS;
    tiling->piece = tiling->width /= tiling->height;
    tiling->result_width = (int)min64(tiling->useful_width, tiling->piece);
    tiling->result_height = (int)divide_up(tiling->useful_width, tiling->piece);
    while (tiling->piece % (1 << tiling->block_shift))
        tiling->block_shift--;
}

/* Each thread of a group fetches one of the spikes in its reach. Doubles have digits enough. */
static void allow_spikes(tiling *tiling, const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    tiling->cells_across = (int)divide_up(tiling->width, FFT_THREADS);
    tiling->cells_down = (int)divide_up(tiling->height, FFT_ROWS);
    if (!tiling->piece) {
        tiling->cells_across =
            (int)min64(tiling->cells_across, 1 + divide_up(filter->width - 1, FFT_THREADS));
        tiling->cells_down =
            (int)min64(tiling->cells_down, 1 + divide_up(filter->height - 1, FFT_ROWS));
    }
    const int64_t cells = (int64_t)tiling->cells_across * tiling->cells_down * filter->depth;
    if (type_is_float(problem->in_type) && !gpu_is_precise(problem) && !problem->is_rough &&
        !problem->divided_later)
        tiling->most_spikes = (int)min64(FFT_THREADS / cells, MOST_SPIKES);
}

tiling fft_tiling(fft_layout layout, const problem *problem, const operands *operands) {
    const stencil *filter = &problem->filter->trimmed;
    const array *out = &operands->out;
    assert(layout.width >= filter->width && layout.height >= filter->height);
    tiling tiling = {layout.width,
                     layout.height,
                     fft_tile_depth(layout, problem),
                     .useful_depth = layout.useful_depth,
                     .whole = problem->filter->whole,
                     .positive = problem->filter->negative_sum == 0,
                     .divided_later = problem->divided_later,
                     .is_rough = problem->is_rough};
    tiling.pages = tiling.depth;
    tiling.result_width = tiling.useful_width =
        useful_side(layout.width, reach_along(problem, operands, AXIS_X));
    tiling.result_height = tiling.useful_height =
        useful_side(layout.height, reach_along(problem, operands, AXIS_Y));
    /* A window is joined from whole blocks and the columns left over, so the root is best. */
    if (filter->width > MOST_LONE_COLUMNS)
        tiling.block_shift = ilogb(filter->width) / 2;
    if (layout.height == 1)
        cut_into_pieces(&tiling);
    allow_spikes(&tiling, problem);
    tiling.across = (int)divide_up(out->width, tiling.useful_width);
    tiling.down = (int)divide_up(out->height, tiling.useful_height);
    tiling.deep = (int)divide_up(out->depth, tiling.useful_depth);
    tiling.pairs = (int)divide_up((int64_t)tiling.across * tiling.down * tiling.deep, 2);
    return tiling;
}

tiling fft_lean_tiling(fft_layout layout, const problem *problem, const operands *operands) {
    const stencil *filter = &problem->filter->trimmed;
    tiling tiling = fft_tiling(layout, problem, operands);
    if (tiling.deep == 1 && operands->in.depth <= layout.lean_depth) {
        tiling.pages = layout.lean_depth;
        tiling.first_page =
            (int)min64(max64(filter->anchor_z - operands->front, 0), tiling.depth - tiling.pages);
    }
    return tiling;
}

/* ---- Memory ---- */

/* Between transforms, a tile's buffer holds the bits of its windows. */
fft_scratch fft_page_scratch(const tiling *tiling, const problem *problem) {
    const int64_t real = gpu_real_bytes(problem), cell_rows = divide_up(tiling->height, FFT_ROWS);
    const int64_t windows =
        4 * divide_up(tiling->height, WINDOW_ROWS) * BITS_PITCH(tiling) * VECTOR_BYTES;
    return (fft_scratch){max64(2 * real * tiling->width * tiling->height, windows),
                         cell_rows * divide_up(tiling->width, FFT_THREADS) * CELL_REALS * real,
                         2 * cell_rows * tiling->width};
}

/* The list takes a sixteenth of the memory at most. */
int fft_list_room(const gpu *gpu, const operands *operands) {
    const int64_t affordable = max64(operands->memory / 16 / (int64_t)sizeof(int64_t), 1);
    return (int)min64((int64_t)MOST_LISTED_OUTPUTS * gpu->compute_units, affordable);
}

/* ---- Choosing a layout ---- */

double fft_run_ms(const gpu *gpu, fft_layout layout, const problem *problem,
                  const operands *operands) {
    const stencil *filter = &problem->filter->trimmed;
    const array *out = &operands->out;
    tiling tiling = fft_lean_tiling(layout, problem, operands);
    int64_t batches = divide_up(tiling.pairs * out->channels * out->items, layout.batch);
    double page_bytes = (double)(layout.batch * fft_page_bytes(layout, problem));
    double pages = tiling.pages + tiling.useful_depth;
    double passes = pages * passes_for(problem, layout.width, layout.height);
    passes +=
        problem->filter->members > 1 ? filter->depth : 0; /* no cache holds a bank's spectra */
    double frequencies = (double)layout.batch * tiling.width * tiling.height;
    /* A group takes as long over less than its whole cell. */
    double waste = (double)round_up(tiling.height, FFT_ROWS) / tiling.height *
                   (double)round_up(tiling.width, FFT_THREADS) / tiling.width;
    double instructions = frequencies * ((FFT_SAMPLE_COST + FFT_CUTTING_COST * waste) * pages +
                                         4.0 * tiling.useful_depth * filter->depth);
    return LAUNCH_MS * (2 + (LAUNCHES_PER_BATCH - 1) * (double)batches) +
           gpu_launch_ms(gpu, instructions * gpu_instruction_cost(gpu, problem->in_type),
                         passes * page_bytes) *
               (double)batches;
}

/* Sets the depth and the batch, so that the filter's spectrum and the scratch fit the memory. */
static fft_layout fit(fft_layout layout, const problem *problem, const operands *operands,
                      int64_t memory, int64_t largest_buffer) {
    const stencil *filter = &problem->filter->trimmed;
    const array *out = &operands->out;
    int64_t page_bytes = fft_page_bytes(layout, problem);
    layout.useful_depth = 1;
    tiling tiling = fft_tiling(layout, problem, operands);
    const fft_scratch page = fft_page_scratch(&tiling, problem);
    int64_t pages = (memory - fft_filter_pages(problem) * page_bytes) /
                    (2 * page.tile + page.cells + page.pending + PAGE_STATE_BYTES);
    pages = min64(pages, largest_buffer / page.tile);
    if (pages < filter->depth || fft_filter_pages(problem) > largest_buffer / page_bytes)
        return (fft_layout){0};
    int64_t wanted =
        filter->depth > 1 ? max64(DEEP_TILE_BYTES / page_bytes, INT64_C(2) * filter->depth) : 1;
    int64_t useful = min64(min64(pages, wanted) - filter->depth + 1, DEEPEST);
    layout.useful_depth = (int)divide_up(out->depth, divide_up(out->depth, useful));
    tiling = fft_tiling(layout, problem, operands);
    int64_t most = min64(max64(BATCH_BYTES / page_bytes / tiling.depth, 1),
                         min64(pages, LONGEST_GRID_SIDE) / tiling.depth);
    int64_t pairs = tiling.pairs * out->channels * out->items;
    layout.batch = (int)divide_up(pairs, divide_up(pairs, most));
    if (problem->border == CONV_BORDER_ZERO && layout.useful_depth == out->depth &&
        operands->in.depth < min64(out->depth + filter->depth - 1, DEEPEST))
        layout.lean_depth = (int)operands->in.depth;
    return layout;
}

static int64_t longest_side(const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    return max64(max64(min64(8 * (int64_t)filter->width, LONGEST_ROW),
                       min64(4 * (int64_t)filter->height, TALLEST)),
                 LONGEST_SIDE);
}

/* `halved` is an axis that must have two tiles or more, or AXIS_Z for neither. */
static fft_layout choose_sides(const problem *problem, const operands *operands, int longest,
                               int halved) {
    fft_layout sides = {choose_side(problem, operands, AXIS_X, longest, 1 + (halved == AXIS_X)),
                        .height = 1};
    if (problem->filter->trimmed.height > 1)
        sides.height = choose_side(problem, operands, AXIS_Y, (int)min64(longest, TALLEST),
                                   1 + (halved == AXIS_Y));
    return sides;
}

/* One more tile may cost nothing, where the last would have had no partner. */
static fft_layout best_layout(const gpu *gpu, const problem *problem, const operands *operands,
                              int longest) {
    const stencil *filter = &problem->filter->trimmed;
    const array *out = &operands->out;
    const int64_t marks =
        divide_up(out->width, 32) * 4 * out->height * out->channels * array_pages(out) +
        fft_list_room(gpu, operands) * (int64_t)sizeof(int64_t);
    fft_layout best = {0};
    if (filter->height > TALLEST / 2 || filter->depth > CONV_MAX_FILTER_SIDE)
        return best;
    double least = INFINITY;
    for (; longest >= SHORTEST_SIDE; longest /= 2) {
        double least_here = INFINITY;
        for (int halved = AXIS_Z; halved >= AXIS_X; halved--) {
            const fft_layout sides = choose_sides(problem, operands, longest, halved);
            const fft_layout layout =
                fit(sides, problem, operands, operands->memory - marks, gpu->base.largest_buffer);
            longest = (int)min64(longest, 2 * max64(sides.width, sides.height) - 1);
            const double ms = layout.batch ? fft_run_ms(gpu, layout, problem, operands) : INFINITY;
            best = ms < least ? layout : best;
            least = fmin(least, ms);
            least_here = fmin(least_here, ms);
        }
        if (least_here > 1.5 * least)
            break;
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
