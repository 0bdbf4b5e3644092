/* Designs kernels/volume.cl, for dense filters and for separable ones. */
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

/* Past these, the sums outgrow the registers and the code its cache. */
enum { MOST_DEPTH = 41, MOST_SIDE = 65, MOST_DENSE_DEPTH = 13, MOST_DENSE_TAPS = 512 };

static int staged_reals(const problem *problem, gpu_shape shape) {
    int height = shape.down * shape.rows;
    return (shape.across * gpu_lanes(problem) + design_halo(problem, gpu_lanes(problem))) *
           (height + problem->filter->trimmed.height - 1 + (shape.run ? height : 0));
}

/* The design has its taps. A shape's `run` is the kernel's COLUMN_ROWS. */
static design complete(design design, const gpu *gpu, const problem *problem, page_size page,
                       gpu_shape shape) {
    const stencil *filter = &problem->filter->trimmed;
    if (filter->depth == 1)
        return REFUSED("it takes only 3-D filters");
    const int run = gpu_lanes(problem);
    shape = design_narrow(shape, run, page, design_halo(problem, run) / 2);
    while (staged_reals(problem, shape) > design_local_reals(gpu, problem) &&
           shape.down * shape.rows > 8)
        shape.down /= 2;
    if (filter->depth > MOST_DEPTH ||
        staged_reals(problem, shape) > design_local_reals(gpu, problem))
        return REFUSED("the filter is too large for local memory");
    design.spec.functions[0] = "volume";
    memcpy(design.spec.files, (const char *[]){runs_source, taps_source, volume_source},
           3 * sizeof(char *));
    design_outline(&design, run,
                   (gpu_tiling){.width = shape.across * run,
                                .height = shape.down * shape.rows,
                                .halo_pages = filter->depth - 1,
                                .threads = shape.across * shape.down},
                   shape.registers);
    spec_define(&design.spec, "FILTER_DEPTH", filter->depth);
    spec_define(&design.spec, "ANCHOR_Z", filter->anchor_z);
    spec_define(&design.spec, "ACROSS", shape.across);
    spec_define(&design.spec, "DOWN", shape.down);
    spec_define(&design.spec, "ROWS", shape.rows);
    spec_define(&design.spec, "COLUMN_ROWS", shape.run);
    spec_define(&design.spec, "SUMS_PAGES", design.tap_count > LONGEST_RUN);

    double staged =
        (double)staged_reals(problem, shape) / (design.tiles.width * design.tiles.height);
    design.tiles.instructions =
        (shape.run ? VOLUME_LINE_TAP_COST : VOLUME_DENSE_TAP_COST) * design.tap_count +
        VOLUME_STAGING_COST * staged + VOLUME_SAMPLE_COST + design_finishing(problem);
    design.unaligned_slowdown = VOLUME_UNALIGNED;
    design.passes = VOLUME_PASSES;
    design.code_size = VOLUME_TAP_CODE * run * shape.rows * design.tap_count + TILE_KERNEL_CODE;
    return design;
}

static design design_dense(const gpu *gpu, const problem *problem, page_size page) {
    const stencil *filter = &problem->filter->trimmed;
    if (problem->reproducible)
        return NOT_REPRODUCIBLE;
    if (problem->filter->tap_count > MOST_DENSE_TAPS || filter->depth > MOST_DENSE_DEPTH ||
        filter->width * filter->height > LONGEST_RUN)
        return REFUSED("the filter is too large to unroll");
    design design = {.problem = problem,
                     .tiles.ones_margin = ones_margin_by_weights(problem, LONGEST_RUN)};
    for (int k = 0; k < stencil_volume(filter); k++)
        design_add_weight(&design, stencil_weight(filter, k));
    return complete(design, gpu, problem, page,
                    gpu_shape_for(gpu, DENSE_VOLUME, problem, design.tap_count));
}

DESIGNED_VARIANT(gpu_volume, design_dense, .name = "volume", .algorithm = CONV_ALGORITHM_DIRECT,
                 .serves = WITH_ALL_TYPES | WITH_DEPTH);

static design design_lines(const gpu *gpu, const problem *problem, page_size page) {
    const stencil *filter = &problem->filter->trimmed;
    if (problem_separable_refusal(problem, 1))
        return REFUSED(problem_separable_refusal(problem, 1));
    if (filter->width > MOST_SIDE || filter->height > MOST_SIDE)
        return REFUSED("the filter is too large to unroll");
    design design = {.problem = problem, .tiles.ones_margin = ones_margin_by_lines(problem)};
    for (int axis = 0; axis < FILTER_AXES; axis++)
        design_add_line(&design, problem->filter, 0, axis, 1);
    return complete(design, gpu, problem, page,
                    gpu_shape_for(gpu, SEPARABLE_VOLUME, problem, design.tap_count));
}

DESIGNED_VARIANT(gpu_separable_volume, design_lines, .name = "separable volume",
                 .algorithm = CONV_ALGORITHM_SEPARABLE,
                 .serves = WITH_ALL_TYPES | WITH_DEPTH | WITH_TERMS_ONLY);
