/* An open OpenCL device, as src/gpu uses it. */
#ifndef CONV_OPENCL_API_H
#define CONV_OPENCL_API_H

#include <CL/cl.h>

#include "gpu/gpu.h"

typedef struct opencl_gpu {
    gpu gpu;
    cl_device_id id;
    cl_context context;
    pthread_mutex_t lock; /* for `pinned` */
    struct pinned_block *pinned;
} opencl_gpu;

extern const gpu_api opencl_api;
extern const gpu_transforms opencl_transforms; /* in a build with VkFFT */

#endif
