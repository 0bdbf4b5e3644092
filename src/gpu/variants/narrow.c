/* Designs kernels/narrow.cl. */
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

/* Past these, the unrolled code outgrows the registers and the instruction cache. */
enum { MOST_TAPS = 128, MOST_SIDE = 33 };

enum { MOST_ROWS = 8, REGISTERS = 96 };

/* The samples that a thread loads: those under a weight of any of its rows. */
static int count_loads(const stencil *filter, int rows) {
    int loads = 0;
    for (int column = 0; column < filter->width * filter->depth; column++) {
        const int first =
            column / filter->width * filter->width * filter->height + column % filter->width;
        uint64_t under = 0;
        for (int j = 0; j < filter->height; j++)
            if (stencil_weight(filter, first + j * filter->width) != 0)
                under |= ((UINT64_C(1) << rows) - 1) << j;
        loads += __builtin_popcountll(under);
    }
    return loads;
}

static design design_narrow_rows(const gpu *gpu, const problem *problem, page_size page) {
    const stencil *filter = &problem->filter->trimmed;
    if (problem->reproducible)
        return NOT_REPRODUCIBLE;
    if (problem->alpha != ALPHA_ABSENT)
        return REFUSED("it takes no alpha");
    if (problem->filter->tap_count > MOST_TAPS || stencil_volume(filter) > MOST_POSITIONS ||
        max64(filter->width, filter->height) > MOST_SIDE)
        return REFUSED("the filter is too large to unroll");
    design design = {.problem = problem,
                     .tiles.ones_margin = ones_margin_by_weights(problem, LONGEST_RUN),
                     .spec = {.functions = {"narrow"}, .files = {taps_source, narrow_source}}};
    for (int k = 0; k < stencil_volume(filter); k++)
        design_add_weight(&design, stencil_weight(filter, k));
    const int rows = (int)min64(page.height ? page.height : MOST_ROWS, MOST_ROWS);
    const int threads = gpu_usual_threads(gpu), loads = count_loads(filter, rows);
    design_outline(
        &design, 1,
        (gpu_tiling){.width = threads, .height = rows, .threads = threads, .runs_on = true},
        REGISTERS);
    spec_define(&design.spec, "FILTER_DEPTH", filter->depth);
    spec_define(&design.spec, "ANCHOR_Z", filter->anchor_z);
    spec_define(&design.spec, "ROWS", rows);

    const double for_thread = NARROW_THREAD_COST + NARROW_LOAD_COST * loads +
                              NARROW_FOLD_COST * (filter->width + filter->height + filter->depth);
    design.tiles.instructions =
        design.tap_count + NARROW_SAMPLE_COST + design_finishing(problem) + for_thread / rows;
    design.unaligned_slowdown = 1;
    design.passes = NARROW_PASSES;
    design.code_size = BLOCKED_PRODUCT_CODE * rows * design.tap_count + BLOCKED_LOAD_CODE * loads;
    return design;
}

DESIGNED_VARIANT(gpu_narrow, design_narrow_rows, .name = "narrow",
                 .algorithm = CONV_ALGORITHM_DIRECT, .serves = WITH_ALL_TYPES | WITH_DEPTH);
