/* The members of gpu_api that follow work through streams and graphs. */
#ifndef CONV_CUDA_FENCES_H
#define CONV_CUDA_FENCES_H

#include "gpu/api.h"

conv_status cuda_identify(gpu_queue *queue, conv_error *error);
conv_status cuda_mark(gpu_queue *queue, gpu_fence *fence, conv_error *error);
conv_status cuda_follow(gpu_queue *queue, gpu_fence fence, conv_error *error);
bool cuda_has_passed(gpu_fence fence);
void cuda_forget(gpu_fence fence);

#endif
