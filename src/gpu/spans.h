/* Any filter's weights on the device, as kernels/spans.h sums them. */
#ifndef CONV_GPU_SPANS_H
#define CONV_GPU_SPANS_H

#include "gpu/variant.h"

typedef struct gpu_spans {
    gpu_buffer table;
    stencil_frame layout;
} gpu_spans;

/* Takes one of the kernel's tables. */
conv_status gpu_spans_for(gpu_kernel *kernel, gpu_spans *spans, conv_error *error);

/* The instructions that a sample's sum takes. */
double gpu_spans_cost(const problem *problem);

#endif
