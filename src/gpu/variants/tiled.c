/* Designs kernels/tiled.cl. */
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

enum { MOST_WIDTH = 160, FEWEST_TILE_ROWS = 8 };

static int64_t row_count(const analysis *filter) {
    return filter->members * filter->trimmed.height;
}

static void write_rows(const design *design, void *zeros) {
    const stencil *filter = &design->problem->filter->trimmed;
    int64_t rows = row_count(design->problem->filter),
            row_bytes = (int64_t)design->data_size / rows;
    int64_t size = (int64_t)filter->width * gpu_real_bytes(design->problem);
    for (int64_t row = 0; row < rows; row++)
        memcpy((char *)zeros + row * row_bytes, (const char *)gpu_weights(filter) + row * size,
               (size_t)size);
}

static design design_tiled(const gpu *gpu, const problem *problem, page_size page) {
    const stencil *filter = &problem->filter->trimmed;
    int weights = filter->width * filter->height;
    if (problem->reproducible)
        return NOT_REPRODUCIBLE;
    if (filter->width > MOST_WIDTH || weights > MOST_WIDTH * MOST_WIDTH)
        return REFUSED("the filter is too large to unroll");

    gpu_shape shape = gpu_shape_for(gpu, TILED, problem, 0);
    shape = design_narrow(shape, shape.run, page, design_halo(problem, gpu_lanes(problem)) / 2);
    int width = shape.across * shape.run, pitch = design_pitch(problem, width);
    int room = (int)(design_local_reals(gpu, problem) / pitch);
    while (shape.down > FEWEST_TILE_ROWS && shape.down + min64(filter->height, 8) > room)
        shape.down /= 2;
    if (shape.down > room)
        return REFUSED("the filter is too wide for local memory");
    int stages = (int)divide_up(filter->height, room - shape.down + 1);
    int staged_rows = (int)divide_up(filter->height, stages);

    design design = {
        .problem = problem,
        .tiles.ones_margin = ones_margin_by_weights(problem, LONGEST_RUN),
        .spec = {.functions = {"tiled"},
                 .files = {runs_source, table_taps_source, tiles_source, tiled_source}},
        .data_size = (size_t)weights * (size_t)gpu_real_bytes(problem),
        .write_data = write_rows};
    bool is_bank = problem->filter->members > 1;
    bool is_constant = !is_bank && 2 * (int64_t)design.data_size <= gpu->constant_bytes;
    design.by_value = !is_bank && !is_constant && design_can_pass_by_value(gpu, design.data_size);
    if (!is_constant && !design.by_value)
        design.data_size =
            (size_t)(row_count(problem->filter) * round_up(filter->width, gpu_lanes(problem))) *
            (size_t)gpu_real_bytes(problem);
    design_outline(
        &design, gpu_lanes(problem),
        (gpu_tiling){.width = width, .height = shape.down, .threads = shape.across * shape.down},
        shape.registers);
    spec_define(&design.spec, "SEGMENT", shape.run);
    spec_define(&design.spec, "TILE_WIDTH", width);
    spec_define(&design.spec, "TILE_HEIGHT", shape.down);
    spec_define(&design.spec, "STAGED_ROWS", staged_rows);
    spec_define(&design.spec, "SUMMED_ROWS", LONGEST_RUN / filter->width);
    spec_define(&design.spec, "HAS_ZEROS", problem->filter->has_gaps);
    spec_define(&design.spec, "IN_CONSTANT_MEMORY", is_constant);

    double staged = (double)stages * (shape.down + staged_rows - 1) * pitch / (shape.down * width);
    design.tiles.instructions = TILED_TAP_COST * (double)problem->filter->tap_count +
                                TILED_WEIGHT_COST * weights + TILED_ROW_COST * filter->height +
                                TILED_STAGING_COST * staged + design_finishing(problem);
    design.unaligned_slowdown =
        type_size(problem->in_type) >= 4 ? TILED_FLOAT_UNALIGNED : TILED_INTEGER_UNALIGNED;
    design.passes = TILED_PASSES;
    design.code_size = shape.run * filter->width + TILE_KERNEL_CODE;
    return design;
}

DESIGNED_VARIANT(gpu_tiled, design_tiled, .name = "tiled", .algorithm = CONV_ALGORITHM_DIRECT,
                 .serves = WITH_ALL_TYPES | WITH_BANK);
