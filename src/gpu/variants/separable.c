/* Designs kernels/separable.cl. */
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

enum { MOST_SIDE = 160, FEWEST_TILE_ROWS = 8, TILE_WIDTHS_PER_HALO = 5 };

/* A shape that is fitted to a page must save this factor, since the usual one has been tuned. */
#define LEAST_SAVING 1.15

enum { WARP = 32 };

/* A thread's rows and registers in a fitted tile. More rows share their loads better, but need a
 * tall page, rows of at least so many samples, and a single term of at most that height. */
enum { FITTED_ROWS = 4, FITTED_REGISTERS = 64, TALL_ROWS = 8, TALL_REGISTERS = 96 };
enum { SHORTEST_TALL_ROW = 128, HIGHEST_TALL_FILTER = 40 };

static int tile_width(const problem *problem, gpu_shape shape) {
    const int run = gpu_lanes(problem);
    return (shape.across * run - design_halo(problem, run)) / shape.run * shape.run;
}

static bool fits_local_memory(const gpu *gpu, const problem *problem, gpu_shape shape) {
    return (int64_t)shape.down * shape.rows * design_pitch(problem, tile_width(problem, shape)) <=
           design_local_reals(gpu, problem);
}

/* The threads that a row of the page takes, in whole warps and whole tiles. */
static double threads_per_row(const problem *problem, gpu_shape shape, page_size page) {
    const int height = shape.down * shape.rows;
    double tiles = (double)divide_up(page.row, tile_width(problem, shape));
    tiles *= page.height ? (double)round_up(page.height, height) / page.height : 1;
    return tiles * (double)round_up((int64_t)shape.across * shape.down, WARP) / shape.down;
}

/* Shares a short row evenly among tiles of about the usual size. */
static gpu_shape fit_to_page(const gpu *gpu, const problem *problem, gpu_shape usual,
                             page_size page) {
    const int run = gpu_lanes(problem), usual_width = tile_width(problem, usual);
    if (!page.row)
        return usual;
    const bool is_tall = usual.registers && !page.height && page.row >= SHORTEST_TALL_ROW &&
                         problem->filter->term_count == 1 &&
                         problem->filter->trimmed.height <= HIGHEST_TALL_FILTER;
    const int rows = is_tall ? TALL_ROWS : FITTED_ROWS;
    gpu_shape fitted = {.run = rows * run, .rows = rows};
    if (usual.registers)
        fitted.registers = is_tall ? TALL_REGISTERS : FITTED_REGISTERS;
    const int64_t tiles = max64((page.row + usual_width / 3) / usual_width, 1);
    fitted.across =
        (int)(round_up(divide_up(page.row, tiles), fitted.run) + design_halo(problem, run)) / run;
    const int64_t threads = (int64_t)usual.across * usual.down * 4 / 3 * FITTED_ROWS / rows;
    int64_t down = max64(threads / fitted.across, 2);
    down = page.height ? min64(down, max64(page.height / FITTED_ROWS, 2)) : down;
    fitted.down = (int)down / 2 * 2; /* so that eight rows share no bank */
    bool is_better = fitted.across * fitted.down <= gpu->most_threads &&
                     fits_local_memory(gpu, problem, fitted) &&
                     LEAST_SAVING * threads_per_row(problem, fitted, page) <
                         threads_per_row(problem, usual, page);
    return is_better ? fitted : usual;
}

static bool is_odd(const stencil *line) {
    const int64_t length = stencil_volume(line);
    bool found = length > 1;
    for (int64_t k = 0; k < length; k++)
        found &= stencil_weight(line, k) == -stencil_weight(line, length - 1 - k);
    return found;
}

/* Or -1, for a term that is summed as it is. */
static int axis_of_differences(const problem *problem, int term_index) {
    const product *part = &problem->filter->terms[term_index];
    if (!problem->on_differences)
        return -1;
    return is_odd(&part->column) ? AXIS_Y : is_odd(&part->row) ? AXIS_X : -1;
}

/* By summation by parts, the difference from one position to the next has the sum of all later
 * weights. Of an odd line that is even about the middle, so one half gives it with no cancelling.
 */
static int add_line_of_differences(design *design, int term_index, int axis, double gain) {
    const analysis *filter = design->problem->filter;
    const stencil *line =
        axis == AXIS_X ? &filter->terms[term_index].row : &filter->terms[term_index].column;
    const int length = (int)stencil_volume(line), before = design->tap_count;
    const int first = axis == AXIS_X ? filter->trimmed.anchor_x - line->anchor_x
                                     : filter->trimmed.anchor_y - line->anchor_y;
    for (int position = 0;
         position < (axis == AXIS_X ? filter->trimmed.width : filter->trimmed.height); position++) {
        const int place = position - first;
        double later = 0;
        for (int k = (int)max64(place + 1, length - 1 - place); k < length; k++)
            later += stencil_weight(line, k);
        design_add_weight(design, gain * later);
    }
    return design->tap_count - before;
}

static int add_line(design *design, int term_index, int axis, double gain) {
    return axis_of_differences(design->problem, term_index) == axis
               ? add_line_of_differences(design, term_index, axis, gain)
               : design_add_line(design, design->problem->filter, term_index, axis, gain);
}

static design design_separable(const gpu *gpu, const problem *problem, page_size page) {
    const stencil *filter = &problem->filter->trimmed;
    int terms = problem->filter->term_count,
        most_terms = problem_divides(problem) ? 1 : CONV_MAX_TERMS;
    if (problem_separable_refusal(problem, most_terms))
        return REFUSED(problem_separable_refusal(problem, most_terms));
    if (filter->width > MOST_SIDE || filter->height > MOST_SIDE)
        return REFUSED("the filter is too large to unroll");

    int differences[AXIS_Y + 1] = {0}; /* a bit for each term */
    for (int t = 0; t < terms && problem->on_differences; t++) {
        if (axis_of_differences(problem, t) < 0)
            return REFUSED("a term is no first derivative");
        differences[axis_of_differences(problem, t)] |= 1 << t;
    }

    gpu_shape shape = gpu_shape_for(gpu, terms > 1 ? TERMS : SEPARABLE, problem, 0);
    const int run = gpu_lanes(problem);
    int halo = design_halo(problem, run);
    /* The halo's columns are filtered twice, so a wide halo takes a wide, low tile. */
    while (shape.across * run < TILE_WIDTHS_PER_HALO * halo && shape.down > 1 &&
           shape.down * shape.rows > FEWEST_TILE_ROWS) {
        shape.across *= 2;
        shape.down /= 2;
    }
    if (2 * (int64_t)tile_width(problem, shape) < max64(halo, 1) ||
        !fits_local_memory(gpu, problem, shape))
        return REFUSED("the filter is too wide for local memory");
    shape = fit_to_page(gpu, problem, shape, page);
    const int width = tile_width(problem, shape), height = shape.down * shape.rows;

    design design = {.problem = problem,
                     .tiles.ones_margin = ones_margin_by_lines(problem),
                     .spec = {.functions = {"separable"},
                              .files = {runs_source, taps_source, tiles_source, separable_source}}};
    int column_taps = 0, row_taps = 0;
    for (int t = 0; t < terms; t++) {
        column_taps += add_line(&design, t, AXIS_Y, 1);
        row_taps +=
            add_line(&design, t, AXIS_X, stencil_weight(&problem->filter->terms[t].z_line, 0));
    }
    design_outline(
        &design, run,
        (gpu_tiling){.width = width, .height = height, .threads = shape.across * shape.down},
        shape.registers);
    spec_define(&design.spec, "SEGMENT", shape.run);
    spec_define(&design.spec, "TILE_WIDTH", width);
    spec_define(&design.spec, "TILE_HEIGHT", height);
    spec_define(&design.spec, "ROWS", shape.rows);
    spec_define(&design.spec, "ACROSS", shape.across);
    spec_define(&design.spec, "TERMS", terms);
    spec_define(&design.spec, "DIFFERENCES_ACROSS", differences[AXIS_X]);
    spec_define(&design.spec, "DIFFERENCES_DOWN", differences[AXIS_Y]);
    spec_define(&design.spec, "MAGNITUDE", problem->filter->magnitude);

    /* The halo's columns are summed too. */
    double column_tap_cost = type_size(problem->in_type) >= 4 ? SEPARABLE_FLOAT_COLUMN_TAP_COST
                                                              : SEPARABLE_INTEGER_COLUMN_TAP_COST;
    double down = column_tap_cost * column_taps * (width + halo) / width;
    design.tiles.instructions = SEPARABLE_TERM_COST * terms + down +
                                SEPARABLE_ROW_TAP_COST * row_taps + design_finishing(problem);
    design.unaligned_slowdown = SEPARABLE_UNALIGNED;
    design.passes = SEPARABLE_PASSES;
    design.code_size =
        (2 * shape.rows + 4) * run * column_taps + shape.run * row_taps + TILE_KERNEL_CODE;
    design.code_size *= 1 + column_taps / SEPARABLE_SLOW_BUILD_TAPS;
    return design;
}

DESIGNED_VARIANT(gpu_separable, design_separable, .name = "separable",
                 .algorithm = CONV_ALGORITHM_SEPARABLE,
                 .serves = WITH_ALL_TYPES | WITH_TERMS_ONLY | WITH_MAGNITUDE | WITH_DIFFERENCES);
