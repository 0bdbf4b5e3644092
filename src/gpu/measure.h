/* Timing a device's own limits. Work is queued several times over and timed by the host's clock,
 * which treats both APIs alike and hides the wait for the last launch. All of it goes into the
 * SETUP_QUEUE, between gpu_enter() and gpu_leave(). */
#ifndef CONV_GPU_MEASURE_H
#define CONV_GPU_MEASURE_H

#include "gpu/gpu.h"

typedef struct burst {
    gpu *gpu;
    conv_status (*queue_once)(const void *work, gpu_queue *queue, conv_error *error);
    const void *work;
    int repeats; /* 0 at first; each burst sets it for the next */
} burst;

/* The time of each repeat. It is a timed_fn, whose argument is a burst. */
conv_status burst_time(void *argument, double *ms, conv_error *error);

/* Takes a few dozen milliseconds. `is_steady` says whether they can be trusted, as they can
 * unless the device was busy with other work. */
conv_status measure_rates(gpu *gpu, gpu_rates *rates, bool *is_steady, conv_error *error);

conv_status measure_fill_noise(gpu *gpu, gpu_buffer buffer, conv_type type, int count,
                               conv_error *error);

#endif
