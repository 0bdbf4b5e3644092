#include "serial/serial.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/timing.h"
#include "core/image.h"
#include "serial/reference.h"

#define DEVICE_NAME "plain C on one CPU core"
#define MS_PER_TAP 4e-6

enum { PEAK_CHAINS = 8, PEAK_STEPS = 1 << 18 };

static const char *refusal(const device *where, const problem *task, const band *rows) {
    (void)where, (void)task, (void)rows;
    return NULL;
}

static cost estimate(const device *where, const problem *task, const band *rows) {
    (void)where;
    double samples = (double)(image_row_samples(&rows->out) * rows->out.height);
    return (cost){.run_ms = samples * (double)task->filter->tap_count * MS_PER_TAP};
}

static int list(conv_device *devices, int capacity, conv_error *why) {
    (void)why;
    if (capacity > 0)
        *devices =
            (conv_device){.is_default = true, .memory = machine_memory(), .name = DEVICE_NAME};
    return 1;
}

static conv_status open_device(int number, const device *limits, device **opened,
                               conv_error *error) {
    if (number > 0)
        return FAIL(error, CONV_ERROR_DEVICE, "the serial back end has no device %d, only 0",
                    number);
    *opened = malloc(sizeof **opened);
    if (!*opened)
        return OUT_OF_MEMORY(error);
    **opened = *limits;
    snprintf((*opened)->name, sizeof(*opened)->name, DEVICE_NAME);
    return CONV_OK;
}

static void close_device(device *where) {
    free(where);
}

static conv_status run(device *where, const kernel *code, const band *rows, int64_t *clamped,
                       conv_error *error) {
    (void)where, (void)error;
    *clamped += reference_filter(code->task, rows);
    return CONV_OK;
}

static conv_status time_copy(void *argument, double *ms, conv_error *error) {
    (void)error;
    const band *images = argument;
    double start = clock_ms();
    image_copy(&images->in, &images->out);
    *ms = clock_ms() - start;
    return CONV_OK;
}

static conv_status time_arithmetic(void *argument, double *ms, conv_error *error) {
    (void)error;
    float *sums = argument;
    double start = clock_ms();
    for (int step = 0; step < PEAK_STEPS; step++)
        for (int chain = 0; chain < PEAK_CHAINS; chain++)
            sums[chain] = sums[chain] * 0.5f + 1;
    *ms = clock_ms() - start;
    return CONV_OK;
}

static conv_status measure(device *where, const kernel *code, const band *rows,
                           conv_timings *timings, conv_error *error) {
    (void)where, (void)code;
    float sums[PEAK_CHAINS] = {0};
    double arithmetic_ms;
    TRY(timing_median(time_arithmetic, sums, &arithmetic_ms, error));
    timings->peak_gflops = 2.0 * PEAK_CHAINS * PEAK_STEPS / arithmetic_ms / 1e6;

    band copy = {.in = rows->in, .out = rows->in};
    TRY(image_allocate(&copy.out, error));
    conv_status status = timing_median(time_copy, &copy, &timings->copy_ms, error);
    free(copy.out.data);
    return status;
}

static const variant reference = {.name = "reference",
                                  .algorithm = CONV_ALGORITHM_DIRECT,
                                  .refusal = refusal,
                                  .estimate = estimate};

const backend serial_backend = {.name = "serial",
                                .variants = (const variant *const[]){&reference, NULL},
                                .list = list,
                                .open = open_device,
                                .close = close_device,
                                .run = run,
                                .measure = measure};
