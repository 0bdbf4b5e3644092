/* Running one kernel on one band, as the engine would. */
#ifndef CONV_TESTS_TRIAL_LAUNCH_H
#define CONV_TESTS_TRIAL_LAUNCH_H

#include "bands.h"

typedef struct bench {
    const backend *owner;
    device *device;
} bench;

/* On a device with its own memory, both blocks go there and come back whole, guards and all. Fails
 * too if the input has changed. */
conv_status launch_band(const bench *place, const kernel *kernel, const trial_band *filled,
                        uint64_t *random, int64_t *clamped, conv_error *error);

#endif
