/* Filters on tensor cores: what the two kernels' designs share. */
#ifndef CONV_CUDA_TENSOR_H
#define CONV_CUDA_TENSOR_H

#include "gpu/tuning.h"

extern const char tensor_source[], tensor_bytes_source[], tensor_halves_source[];

enum { WARP = 32 };

const char *tensor_refusal(const gpu *gpu, const problem *problem);

extern const variant cuda_tensor_bytes, cuda_tensor_halves;

#endif
