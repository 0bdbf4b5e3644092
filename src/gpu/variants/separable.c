/* Designs kernels/separable.cl. */
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

enum { MOST_SIDE = 160, FEWEST_TILE_ROWS = 8, TILE_WIDTHS_PER_HALO = 5 };

static design design_separable(const gpu *gpu, const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    int terms = problem->filter->term_count,
        most_terms = problem_divides(problem) ? 1 : CONV_MAX_TERMS;
    if (problem_separable_refusal(problem, most_terms))
        return REFUSED(problem_separable_refusal(problem, most_terms));
    if (filter->width > MOST_SIDE || filter->height > MOST_SIDE)
        return REFUSED("the filter is too large to unroll");

    gpu_shape shape = gpu_shape_for(gpu, terms > 1 ? TERMS : SEPARABLE, problem, 0);
    const int run = gpu_lanes(problem);
    int halo = design_halo(problem, run);
    /* The halo's columns are filtered twice, so a wide halo takes a wide, low tile. */
    while (shape.across * run < TILE_WIDTHS_PER_HALO * halo && shape.down > 1 &&
           shape.down * shape.rows > FEWEST_TILE_ROWS) {
        shape.across *= 2;
        shape.down /= 2;
    }
    int width = (shape.across * run - halo) / shape.run * shape.run;
    int height = shape.down * shape.rows;
    if (width <= 0 || 2 * width < halo ||
        (int64_t)height * design_pitch(problem, width) > design_local_reals(gpu, problem))
        return REFUSED("the filter is too wide for local memory");

    design design = {.problem = problem,
                     .spec = {.functions = {"separable"},
                              .files = {runs_source, taps_source, tiles_source, separable_source}}};
    int column_taps = 0, row_taps = 0;
    for (int t = 0; t < terms; t++) {
        column_taps += design_add_line(&design, problem->filter, t, AXIS_Y, 1);
        row_taps += design_add_line(&design, problem->filter, t, AXIS_X,
                                    stencil_weight(&problem->filter->terms[t].z_line, 0));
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
                 .serves = WITH_ALL_TYPES | WITH_TERMS_ONLY | WITH_MAGNITUDE);
