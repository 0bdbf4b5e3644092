/* An open CUDA device, as src/gpu uses it. */
#ifndef CONV_CUDA_API_H
#define CONV_CUDA_API_H

#include "cuda/compiler.h"
#include "gpu/gpu.h"

typedef struct cuda_gpu {
    gpu gpu;
    CUdevice device;
    CUcontext context; /* the primary one, which the CUDA runtime uses too */
    nvrtc compiler;
    int own_architecture; /* a test may lower the gpu's, to run an older card's code */
} cuda_gpu;

extern const gpu_api cuda_api;
extern const gpu_transforms cuda_transforms;

/* As own_memory.locate. */
conv_status cuda_locate(const array *view, int *number, conv_error *error);

#endif
