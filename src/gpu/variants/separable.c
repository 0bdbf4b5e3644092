/* Designs kernels/separable.cl. */
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

enum { MOST_SIDE = 160, FEWEST_TILE_ROWS = 8, TILE_WIDTHS_PER_HALO = 5 };

static design design_separable(const gpu *card, const problem *task) {
    const stencil *filter = &task->filter->trimmed;
    if (problem_separable_refusal(task, 1))
        return REFUSED(problem_separable_refusal(task, 1));
    if (filter->width > MOST_SIDE || filter->height > MOST_SIDE)
        return REFUSED("the filter is too large to unroll");

    gpu_shape shape = gpu_shape_for(card, SEPARABLE, task, 0);
    int halo = design_halo(task, TILE_RUN);
    /* The halo's columns are filtered twice, so a wide halo takes a wide, low tile. */
    while (shape.across * TILE_RUN < TILE_WIDTHS_PER_HALO * halo && shape.down > 1 &&
           shape.down * shape.rows > FEWEST_TILE_ROWS) {
        shape.across *= 2;
        shape.down /= 2;
    }
    int width = (shape.across * TILE_RUN - halo) / shape.run * shape.run;
    int height = shape.down * shape.rows;
    if (width <= 0 || 2 * width < halo ||
        (int64_t)height * design_pitch(task, width) > design_local_floats(card))
        return REFUSED("the filter is too wide for local memory");

    /* The kernel's lines span the whole filter, as one term's do. */
    const product *lines = task->filter->terms;
    if (lines->row.width != filter->width || lines->column.height != filter->height ||
        lines->pile.weights[0] != 1)
        return REFUSED("the filter's term is not as large as the filter");
    design made = {.source = {.functions = {"separable"},
                             .files = {runs_source, tiles_source, separable_source},
                             .lists = {{"COLUMN", filter->height, .values = lines->column.weights},
                                       {"ROW", filter->width, .values = lines->row.weights}}}};
    design_outline(
        &made, task, TILE_RUN,
        (gpu_tiling){.width = width, .height = height, .threads = shape.across * shape.down},
        shape.registers);
    recipe_define(&made.source, "STRIP", shape.run);
    recipe_define(&made.source, "TILE_WIDTH", width);
    recipe_define(&made.source, "TILE_HEIGHT", height);
    recipe_define(&made.source, "ROWS", shape.rows);
    recipe_define(&made.source, "ACROSS", shape.across);
    recipe_define(&made.source, "HAS_ZEROS", true);

    /* Down, a tap is a multiply-add and a share of a load and its conversion, halo included. Along,
     * it is a multiply-add and a share of a local load. Two trips through local memory take 20. */
    double down = (task->in_type == CONV_F32 ? 1.5 : 2.2) * filter->height * (width + halo) / width;
    made.tiles.instructions = 20 + down + 1.2 * filter->width + design_finishing(task);
    made.unaligned_slowdown = 2;
    made.passes = 1.02;
    made.code_size = shape.rows * TILE_RUN * filter->height + shape.run * filter->width + 1500;
    return made;
}

DESIGNED_VARIANT(gpu_separable, design_separable, .name = "separable", .algorithm = CONV_ALGORITHM_SEPARABLE,
 .serves = WITH_TERMS_ONLY);
