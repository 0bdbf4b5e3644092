/* Designs kernels/tiled.cl. */
#include "base/numbers.h"
#include "gpu/design.h"
#include "gpu/sources.h"

enum { MOST_WIDTH = 160, FEWEST_TILE_ROWS = 8 };

static int64_t row_count(const analysis *filter) {
    return filter->members * filter->trimmed.height;
}

static void write_rows(const design *made, void *zeros) {
    const stencil *filter = &made->problem->filter->trimmed;
    int64_t rows = row_count(made->problem->filter), row_bytes = (int64_t)made->data_size / rows;
    for (int64_t row = 0; row < rows; row++)
        memcpy((char *)zeros + row * row_bytes, filter->weights + row * filter->width,
               (size_t)filter->width * sizeof(float));
}

static design design_tiled(const gpu *card, const problem *problem) {
    const stencil *filter = &problem->filter->trimmed;
    int weights = filter->width * filter->height;
    if (problem->reproducible)
        return NOT_REPRODUCIBLE;
    if (filter->width > MOST_WIDTH || weights > MOST_WIDTH * MOST_WIDTH)
        return REFUSED("the filter is too large to unroll");

    gpu_shape shape = gpu_shape_for(card, TILED, problem, 0);
    int width = shape.across * shape.run, pitch = design_pitch(problem, width);
    int room = (int)(design_local_floats(card) / pitch);
    while (shape.down > FEWEST_TILE_ROWS && shape.down + min64(filter->height, 8) > room)
        shape.down /= 2;
    if (shape.down > room)
        return REFUSED("the filter is too wide for local memory");
    int stages = (int)divide_up(filter->height, room - shape.down + 1);
    int staged_rows = (int)divide_up(filter->height, stages);

    design made = {
        .source = {.functions = {"tiled"},
                   .files = {runs_source, table_taps_source, tiles_source, tiled_source}},
        .data_size = (size_t)weights * sizeof(float),
        .write_data = write_rows};
    bool is_bank = problem->filter->members > 1;
    bool is_constant = !is_bank && 2 * (int64_t)made.data_size <= card->constant_bytes;
    made.by_value = !is_bank && !is_constant && design_can_pass_by_value(card, made.data_size);
    if (!is_constant && !made.by_value)
        made.data_size = (size_t)(row_count(problem->filter) * round_up(filter->width, TILE_RUN)) *
                         sizeof(float);
    design_outline(
        &made, problem, TILE_RUN,
        (gpu_tiling){.width = width, .height = shape.down, .threads = shape.across * shape.down},
        shape.registers);
    recipe_define(&made.source, "STRIP", shape.run);
    recipe_define(&made.source, "TILE_WIDTH", width);
    recipe_define(&made.source, "TILE_HEIGHT", shape.down);
    recipe_define(&made.source, "STAGED_ROWS", staged_rows);
    recipe_define(&made.source, "SUMMED_ROWS", LONGEST_RUN / filter->width);
    recipe_define(&made.source, "HAS_ZEROS", problem->filter->has_gaps);
    recipe_define(&made.source, "IN_CONSTANT_MEMORY", is_constant);

    double staged = (double)stages * (shape.down + staged_rows - 1) * pitch / (shape.down * width);
    /* Each tap; a load from local memory for every 16; each row's loop; 8 to stage a sample. */
    made.tiles.instructions = 1.04 * (double)problem->filter->tap_count + 0.06 * weights +
                              2.0 * filter->height + 8 * staged + design_finishing(problem);
    made.unaligned_slowdown = problem->in_type == CONV_F32 ? 1.2 : 1.5;
    made.passes = 1.1;
    made.code_size = shape.run * filter->width + 1500;
    return made;
}

DESIGNED_VARIANT(gpu_tiled, design_tiled, .name = "tiled", .algorithm = CONV_ALGORITHM_DIRECT,
                 .serves = WITH_BANK);
