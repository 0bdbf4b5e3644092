/* The cpu back end's open device. */
#ifndef CONV_CPU_DEVICE_H
#define CONV_CPU_DEVICE_H

#include "core/backend.h"
#include "cpu/buffer_cache.h"
#include "cpu/level.h"

typedef struct cpu_device {
    device base;
    const simd_level *simd;
    int64_t strip_bytes; /* of the rows that a strip should keep */
    buffer_cache workspace, scratch;
} cpu_device;

static inline const simd_level *level_of(const device *device) {
    return ((const cpu_device *)device)->simd;
}

/* The same level's loops in the problem's arithmetic. */
static inline const simd_level *level_for(const device *device, const problem *problem) {
    return problem->in_type == CONV_F64 ? level_of(device)->doubles : level_of(device);
}

#endif
