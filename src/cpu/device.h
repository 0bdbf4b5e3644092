/* The cpu back end's open device. */
#ifndef CONV_CPU_DEVICE_H
#define CONV_CPU_DEVICE_H

#include "core/backend.h"
#include "cpu/level.h"
#include "cpu/spare.h"

typedef struct cpu_device {
    device base;
    const simd_level *simd;
    int64_t strip_bytes; /* of the rows that a strip should keep */
    spare_memory workspace, scratch;
} cpu_device;

static inline const simd_level *level_of(const device *where) {
    return ((const cpu_device *)where)->simd;
}

/* The same level's loops in the problem's arithmetic. */
static inline const simd_level *level_for(const device *where, const problem *task) {
    return task->in_type == CONV_F64 ? level_of(where)->doubles : level_of(where);
}

#endif
