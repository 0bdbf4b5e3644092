/* Timing rival kernels. The device may be busy with the caller's own work, which slows them all, so
 * they take turns, and only their times beside one another count. The first rival's estimate is
 * taken as right, and the others' are corrected to match. */
#include "base/error.h"
#include "base/numbers.h"
#include "gpu/measure.h"
#include "gpu/profile.h"
#include "gpu/session.h"
#include "gpu/variant.h"

/* A rival must beat the first by this factor, which the noise of timing does not reach. */
#define LEAST_GAIN 1.05

enum { TURNS = 5 };

/* The same for problems that a kernel takes alike, on arrays within a factor of two on each axis. */
static uint64_t race_key(const gpu *gpu, const kernel *kernel, const operands *operands) {
    const problem *problem = kernel->problem;
    const analysis *filter = problem->filter;
    const int64_t facts[] = {problem->in_type, problem->out_type, problem->channels, problem->alpha,
                             filter->trimmed.width, filter->trimmed.height, filter->trimmed.depth,
                             filter->tap_count, filter->term_count, filter->members > 1, filter->magnitude, filter->whole,
                             gpu_is_aligned(gpu, operands), ilogb((double)operands->out.width),
                             ilogb((double)operands->out.height), ilogb((double)array_pages(&operands->out))};
    uint64_t key = hash_add_bytes(0, kernel->variant->name, strlen(kernel->variant->name));
    for (int k = 0; k < COUNT_OF(facts); k++)
        key = hash_add(key, (uint64_t)facts[k]);
    return key;
}

double gpu_correction(const device *device, const kernel *kernel, const operands *operands) {
    const gpu *gpu = (const struct gpu *)device;
    return profile_correction(gpu, race_key(gpu, kernel, operands));
}

typedef struct runner {
    const kernel *kernel;
    const operands *operands;
    gpu_buffer counters;
} runner;

static conv_status queue_runner(const void *work, gpu_queue *queue, conv_error *error) {
    const runner *self = work;
    return gpu_queue_kernel(self->kernel, self->operands, queue, self->counters, false, error);
}

static conv_status time_rivals(gpu *gpu, const rival *rivals, int count, const operands *own,
                               double *least_ms, conv_error *error) {
    for (int turn = 0; turn < TURNS; turn++)
        for (int k = 0; k < count; k++) {
            runner work = {rivals[k].kernel, own, gpu->sessions->unread_counters};
            burst timed = {gpu, queue_runner, &work, 0};
            double ms;
            TRY(burst_time(&timed, &ms, error)); /* which finds the repeats for the next */
            TRY(burst_time(&timed, &ms, error));
            least_ms[k] = turn == 0 ? ms : fmin(least_ms[k], ms);
        }
    return CONV_OK;
}

/* Gives the view memory of its own, full of noise. */
static conv_status make_array(gpu *gpu, array *view, int64_t alignment, pooled_buffer **buffer, conv_error *error) {
    const int64_t size = array_pack(view, alignment), count = size / type_size(view->type);
    if (size > min64(gpu->base.memory / 8, gpu->base.largest_buffer) || count > INT32_MAX / 2)
        return FAIL(error, CONV_ERROR_MEMORY, "the arrays are too large to be timed");
    TRY(buffer_acquire(gpu, &gpu->queues[SETUP_QUEUE], size, buffer, error));
    view->base = buffer_handle(*buffer);
    view->offset = 0;
    return measure_fill_noise(gpu, view->base, view->type, (int)count, error);
}

conv_status gpu_race(device *device, const rival *rivals, int count, const operands *operands,
                     conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    const int64_t alignment = gpu_is_aligned(gpu, operands) ? VECTOR_BYTES : 1;
    struct operands own = *operands;
    own.first_member = 0;
    pooled_buffer *in = NULL, *out = NULL;
    double ms[MOST_RIVALS];
    gpu_enter(gpu);
    conv_status status = make_array(gpu, &own.in, alignment, &in, error);
    if (status == CONV_OK)
        status = make_array(gpu, &own.out, alignment, &out, error);
    if (status == CONV_OK)
        status = time_rivals(gpu, rivals, count, &own, ms, error);
    gpu->api->finish(&gpu->queues[SETUP_QUEUE], NULL);
    buffer_release(gpu, in);
    buffer_release(gpu, out);
    buffer_pool_trim(gpu);
    gpu_leave(gpu);
    TRY(status);
    for (int k = 0; k < count; k++) {
        double due_ms = rivals[0].estimate_ms * ms[k] / ms[0] * (k > 0 ? LEAST_GAIN : 1);
        profile_correct(gpu, race_key(gpu, rivals[k].kernel, operands), (float)(due_ms / rivals[k].estimate_ms));
    }
    profile_save(gpu);
    return CONV_OK;
}
