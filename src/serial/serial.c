#include "serial/serial.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/timing.h"
#include "os/clock.h"
#include "os/machine.h"
#include "serial/reference.h"

#define DEVICE_NAME "plain C on one CPU core"
#define MS_PER_TAP 4e-6
#define MS_PER_OPERATION 4e-7

enum { PEAK_CHAINS = 8, PEAK_STEPS = 1 << 18 };

static cost estimate(const device *device, const problem *problem, const operands *operands) {
    (void)device;
    double taps = (double)stencil_volume(&problem->filter->trimmed);
    return (cost){.run_ms = (double)array_samples(&operands->out) * taps * MS_PER_TAP};
}

static int list(conv_device *devices, int capacity, conv_error *why) {
    (void)why;
    if (capacity > 0)
        *devices =
            (conv_device){.is_default = true, .memory = machine_memory(), .name = DEVICE_NAME};
    return 1;
}

static conv_status open_device(int wanted, thread_pool *pool, device **opened, conv_error *error) {
    if (wanted > 0)
        return FAIL(error, CONV_ERROR_DEVICE, "the serial back end has no device %d, only 0",
                    wanted);
    *opened = malloc(sizeof **opened);
    if (!*opened)
        return OUT_OF_MEMORY(error);
    int64_t memory = machine_memory();
    **opened =
        (device){.name = DEVICE_NAME, .pool = pool, .memory = memory, .largest_buffer = memory};
    return CONV_OK;
}

static void close_device(device *device) {
    free(device);
}

static double pointwise_ms(const device *device, int64_t operations, int64_t bytes) {
    (void)device, (void)bytes;
    return (double)operations * MS_PER_OPERATION;
}

static int64_t workspace_bytes(const device *device) {
    (void)device;
    return 4 * MIB;
}

static conv_status begin(session *session, conv_error *error) {
    session->clamped = 0;
    session->workspace[0] = NULL;
    if (session->workspace_bytes == 0)
        return CONV_OK;
    session->workspace[0] = malloc((size_t)session->workspace_bytes);
    return session->workspace[0] ? CONV_OK : OUT_OF_MEMORY(error);
}

static conv_status launch(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error) {
    (void)error;
    session->clamped += reference_filter(kernel->problem, operands);
    return CONV_OK;
}

static conv_status launch_pointwise(session *session, void *prepared, const pointwise *work,
                                    conv_error *error) {
    (void)prepared, (void)error;
    session->clamped += pointwise_run(work->frame.program.is_precise ? pointwise_rows_in_doubles
                                                                     : pointwise_rows_in_floats,
                                      NULL, work);
    return CONV_OK;
}

static conv_status correlate_arrays(session *session, void *prepared, const array_pair *work,
                                    conv_error *error) {
    (void)session, (void)prepared;
    return array_pair_run(work->frame.is_precise ? row_products_in_doubles : row_products_in_floats,
                          NULL, work, error);
}

static conv_status end(session *session, conv_error *error) {
    (void)error;
    free(session->workspace[0]);
    return CONV_OK;
}

/* Copies the first row of an array to the second. */
static conv_status time_copy(void *argument, double *ms, conv_error *error) {
    (void)error;
    const array *rows = argument;
    double start = clock_ms();
    memcpy(array_row(rows, 1), array_row(rows, 0), (size_t)rows->width);
    *ms = clock_ms() - start;
    return CONV_OK;
}

static conv_status time_arithmetic(void *argument, double *ms, conv_error *error) {
    (void)error;
    float *sums = argument;
    double start = clock_ms();
    for (int turn = 0; turn < PEAK_STEPS; turn++)
        for (int chain = 0; chain < PEAK_CHAINS; chain++)
            sums[chain] = sums[chain] * 0.5f + 1;
    *ms = clock_ms() - start;
    return CONV_OK;
}

static conv_status measure(device *device, int64_t bytes, conv_timings *timings,
                           conv_error *error) {
    (void)device;
    float sums[PEAK_CHAINS] = {0};
    double arithmetic_ms;
    TRY(timing_median(time_arithmetic, sums, &arithmetic_ms, error));
    timings->peak_gflops = 2.0 * PEAK_CHAINS * PEAK_STEPS / arithmetic_ms / 1e6;

    array rows = {.type = CONV_U8, .size = {bytes, 2, 1, 1, 1}};
    TRY(array_allocate(&rows, error));
    memset(rows.base, 1, (size_t)bytes);
    conv_status status = timing_median(time_copy, &rows, &timings->copy_ms, error);
    free(rows.base);
    return status;
}

static const variant reference = {.name = "reference",
                                  .algorithm = CONV_ALGORITHM_DIRECT,
                                  .serves = WITH_DEPTH | WITH_DOUBLES | WITH_BANK,
                                  .estimate = estimate};

const backend serial_backend = {.name = "serial",
                                .variants = (const variant *const[]){&reference, NULL},
                                .list = list,
                                .open = open_device,
                                .close = close_device,
                                .pointwise_ms = pointwise_ms,
                                .workspace_bytes = workspace_bytes,
                                .begin = begin,
                                .launch = launch,
                                .launch_pointwise = launch_pointwise,
                                .correlate_arrays = correlate_arrays,
                                .end = end,
                                .measure = measure};
