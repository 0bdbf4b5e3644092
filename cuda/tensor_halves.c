/* Designs cuda/tensor_halves.cu. */
#include <stdlib.h>

#include "base/numbers.h"
#include "cuda/half_weights.h"
#include "cuda/tensor.h"
#include "gpu/design.h"
#include "gpu/sources.h"

enum { TILE_PIXELS = 128, MOST_WEIGHT_EXPONENT = 60 };

/* Under whole weights of this magnitude, a sum that fits 24 bits has pixels that fit two halves. */
enum { LEAST_WHOLE_MAGNITUDE = 8 };

static size_t bands_size(const stencil *filter) {
    return (size_t)half_band_count(filter) * HALVES_PER_BAND * sizeof(uint16_t);
}

/* The bands, their unit, and the weights themselves. */
static void write_bands(const design *design, void *data) {
    const stencil *filter = &design->problem->filter->trimmed;
    float *floats = (float *)((char *)data + bands_size(filter));
    half_fill_bands(filter, data);
    floats[0] = ldexpf(1, half_split_for(filter).exponent);
    memcpy(floats + 1, filter->weights, (size_t)stencil_volume(filter) * sizeof(float));
}

static design design_halves(const gpu *gpu, const problem *problem, page_size page) {
    (void)page;
    const stencil *filter = &problem->filter->trimmed;
    if (tensor_refusal(gpu, problem))
        return REFUSED(tensor_refusal(gpu, problem));
    if (filter->width > LARGEST_HALF_SIDE || filter->height > LARGEST_HALF_SIDE)
        return REFUSED("it takes filters up to 41x41, or 127x127 for an 8-bit image");
    half_split split = half_split_for(filter);
    if (abs(split.exponent) > MOST_WEIGHT_EXPONENT)
        return REFUSED("the weights are too large or too small");
    if (problem->filter->whole &&
        (split.has_low || analysis_magnitude(problem->filter) < LEAST_WHOLE_MAGNITUDE))
        return REFUSED("it could not keep the sums of these whole weights exact");

    gpu_shape shape = gpu_shape_for(gpu, TENSOR_HALVES, problem, 0);
    int blocks = half_window_blocks(filter), height = shape.rows * shape.down;
    int warps = shape.down * problem->channels;
    int plane = (TILE_PIXELS + HALF_BLOCK * (blocks - 1)) *
                (height + (int)round_up(filter->height, 1 + blocks % 2) - 1);
    int shared_bytes = problem->channels * (plane + 2 * warps) * (int)sizeof(float);
    if (shared_bytes > gpu->tensor_shared_bytes)
        return REFUSED("the filter is too large for shared memory");

    design design = {.problem = problem,
                     .tiles.ones_margin = ones_margin(problem, LONGEST_RUN),
                     .spec = {.functions = {"tensor_halves"},
                              .files = {runs_source, tensor_source, tensor_halves_source}},
                     .data_size =
                         bands_size(filter) + (size_t)(1 + stencil_volume(filter)) * sizeof(float),
                     .write_data = write_bands};
    design_outline(&design, gpu_lanes(problem),
                   (gpu_tiling){.width = TILE_PIXELS * problem->channels,
                                .height = height,
                                .threads = WARP * warps,
                                .shared_bytes = shared_bytes},
                   shape.registers);
    spec_define(&design.spec, "ROWS", shape.rows);
    spec_define(&design.spec, "DOWN", shape.down);
    spec_define(&design.spec, "BLOCKS", blocks);
    spec_define(&design.spec, "WINDOW_LEAD", half_window_lead(filter));
    spec_define(&design.spec, "HAS_LOW_WEIGHTS", split.has_low);

    int products = (split.has_low ? 3 : 2) * half_band_count(filter);
    double staging =
        (problem->channels == 1 ? HALVES_GRAY_SAMPLE_COST : HALVES_COLOUR_SAMPLE_COST) +
        HALVES_STAGING_COST * plane / (TILE_PIXELS * height);
    design.tiles.instructions =
        gpu_product_cost(gpu) * products + staging + design_finishing(problem);
    design.unaligned_slowdown = HALVES_UNALIGNED;
    design.passes = HALVES_PASSES;
    design.code_size = HALVES_ROW_CODE * shape.rows * filter->height + HALVES_CODE;
    return design;
}

DESIGNED_VARIANT(cuda_tensor_halves, design_halves, .name = "halves",
                 .algorithm = CONV_ALGORITHM_TENSOR, .serves = WITH_SIGNED | WITH_HALVES);
