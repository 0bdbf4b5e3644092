/* Launching one kernel, as the engine would. */
#ifndef CONV_TESTS_TRIAL_LAUNCH_H
#define CONV_TESTS_TRIAL_LAUNCH_H

#include "operands.h"

typedef struct test_device {
    const backend *backend;
    device *device;
} test_device;

/* On a device with its own memory, both blocks go there and come back whole, guards and all. Fails
 * too if the input has changed. */
conv_status launch_kernel(const test_device *target, const kernel *kernel,
                          const filled_operands *filled, uint64_t *random, int64_t *clamped,
                          conv_error *error);

#endif
