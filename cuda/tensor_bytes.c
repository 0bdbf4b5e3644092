/* Designs cuda/tensor_bytes.cu. */
#include "base/numbers.h"
#include "cuda/tensor.h"
#include "cuda/tensor_weights.h"
#include "gpu/design.h"
#include "gpu/sources.h"

enum { TILE_PIXELS = 256, BLOCK = 16, MOST_SIDE = 127 };

static void write_bands(const design *design, void *data) {
    weight_split split = tensor_split(design->problem->filter, design->problem->scale);
    tensor_fill_bands(&design->problem->filter->trimmed, &split, data);
}

static design design_bytes(const gpu *gpu, const problem *problem, page_size page) {
    (void)page;
    const stencil *filter = &problem->filter->trimmed;
    if (tensor_refusal(gpu, problem))
        return REFUSED(tensor_refusal(gpu, problem));
    if (problem->in_type != CONV_U8 || filter->width > MOST_SIDE || filter->height > MOST_SIDE)
        return REFUSED("it takes only 8-bit images and filters up to 127x127");
    weight_split split = tensor_split(problem->filter, problem->scale);
    if (split.parts == 0 || !design_can_use_unit(problem, split.unit))
        return REFUSED("24 bits a weight would not keep the error bound");

    int slices = tensor_window_slices(filter), lead = tensor_window_lead(filter);
    gpu_shape shape = gpu_shape_for(gpu, TENSOR_BYTES, problem, split.parts * slices);
    int height = shape.rows * shape.down;
    int64_t pitch =
        round_up(lead % BLOCK + TILE_PIXELS - BAND_OUTPUTS + slices * BAND_WINDOW, BLOCK);
    int64_t planes = pitch * (height + filter->height - 1) + BLOCK;
    int64_t outputs = (int64_t)TILE_PIXELS * height * type_size(problem->out_type);
    int64_t shared_bytes =
        problem->channels == 1 ? planes : problem->channels * max64(planes, outputs);
    if (shared_bytes > gpu->tensor_shared_bytes)
        return REFUSED("the filter is too large for shared memory");

    design design = {.problem = problem,
                     .spec = {.functions = {"tensor_bytes"},
                              .files = {runs_source, tensor_source, tensor_bytes_source}},
                     .data_size = tensor_bands_size(filter, &split),
                     .write_data = write_bands};
    design_outline(&design, gpu_lanes(problem),
                   (gpu_tiling){.width = TILE_PIXELS * problem->channels,
                                .height = height,
                                .threads = WARP * shape.down * problem->channels,
                                .shared_bytes = (int)shared_bytes,
                                .unit = split.unit},
                   shape.registers);
    spec_define(&design.spec, "ROWS", shape.rows);
    spec_define(&design.spec, "DOWN", shape.down);
    spec_define(&design.spec, "PARTS", split.parts);
    spec_define(&design.spec, "SIGNED_WEIGHTS", split.is_signed);
    spec_define(&design.spec, "SLICES", slices);
    spec_define(&design.spec, "WINDOW_LEAD", lead);
    spec_define(&design.spec, "PITCH", (int)pitch);

    design.tiles.instructions =
        gpu_product_cost(gpu) * slices * filter->height * split.parts + design_finishing(problem);
    design.unaligned_slowdown = BYTES_UNALIGNED;
    design.passes = problem->channels == 1 ? BYTES_GRAY_PASSES : BYTES_COLOUR_PASSES;
    design.code_size = BYTES_PRODUCT_CODE * shape.rows * filter->height * split.parts + BYTES_CODE;
    return design;
}

DESIGNED_VARIANT(cuda_tensor_bytes, design_bytes, .name = "bytes",
                 .algorithm = CONV_ALGORITHM_TENSOR, .serves = WITH_SIGNED | WITH_HALVES);
