/* What has been measured of a GPU: its rates, and the outcomes of races among kernels. It is one
 * entry of the disk cache, so each is measured once on a machine. */
#ifndef CONV_GPU_PROFILE_H
#define CONV_GPU_PROFILE_H

#include "gpu/gpu.h"

/* Sets the device's rates, and measures them if the cache has none. They stay nominal where the
 * device is busy with other work, or is no GPU, or is the reference. */
conv_status profile_start(gpu *gpu, conv_error *error);
void profile_stop(gpu *gpu);

/* 0 where none is known. A later key may take an earlier one's place. */
float profile_correction(const gpu *gpu, uint64_t key);
void profile_correct(gpu *gpu, uint64_t key, float correction);

void profile_save(gpu *gpu);

#endif
