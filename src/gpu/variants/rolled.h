/* kernels/rolled.cl, which also sums what a transform leaves marked. */
#ifndef CONV_GPU_VARIANTS_ROLLED_H
#define CONV_GPU_VARIANTS_ROLLED_H

#include "gpu/spans.h"

typedef struct rolled {
    gpu_tiling tiles;
    gpu_spans spans;
} rolled;

const char *rolled_refusal(const device *device, const problem *problem, const operands *operands);

double rolled_ms(const gpu *gpu, const problem *problem, const operands *operands);

/* Takes one of the kernel's programs and one of its tables. */
conv_status rolled_prepare(gpu_kernel *kernel, rolled *rolled, conv_error *error);

conv_status rolled_launch(const rolled *rolled, const gpu_dispatch *dispatch, gpu_buffer marks,
                          mark_frame marked, conv_error *error);

#endif
