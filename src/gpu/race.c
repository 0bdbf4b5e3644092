/* Timing rival kernels. The device may be busy with other work, so they take turns, and a rival
 * wins only if its worst time beats the first's best. Noise can then hide a winner, but not make
 * one. The winner's estimate is corrected to lie below the first's by as much. */
#include "base/error.h"
#include "base/numbers.h"
#include "gpu/measure.h"
#include "gpu/profile.h"
#include "gpu/session.h"
#include "gpu/variant.h"

#define LEAST_GAIN 1.1

/* A race with no winner is run again later, unless the times of each lay within this factor. */
#define STEADY_SPREAD 1.2

enum { TURNS = 5 };

/* The same for problems that a kernel takes alike, on arrays within a factor of two on each axis.
 */
static uint64_t race_key(const gpu *gpu, const kernel *kernel, const operands *operands) {
    const problem *problem = kernel->problem;
    const analysis *filter = problem->filter;
    const int64_t facts[] = {problem->in_type,
                             problem->out_type,
                             problem->channels,
                             problem->alpha,
                             filter->trimmed.width,
                             filter->trimmed.height,
                             filter->trimmed.depth,
                             filter->tap_count,
                             filter->term_count,
                             filter->members > 1,
                             filter->magnitude,
                             filter->whole,
                             gpu_is_aligned(gpu, operands),
                             ilogb((double)operands->out.width),
                             ilogb((double)operands->out.height),
                             ilogb((double)array_pages(&operands->out))};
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

typedef struct times {
    double best, worst;
} times;

static conv_status time_rivals(gpu *gpu, const rival *rivals, int count, const operands *own,
                               times *found, conv_error *error) {
    for (int turn = 0; turn < TURNS; turn++)
        for (int k = 0; k < count; k++) {
            runner work = {rivals[k].kernel, own, gpu->sessions->unread_counters};
            burst timed = {gpu, queue_runner, &work, 0};
            double ms;
            TRY(burst_time(&timed, &ms, error)); /* which finds the repeats for the next */
            TRY(burst_time(&timed, &ms, error));
            found[k] =
                (times){turn ? fmin(found[k].best, ms) : ms, turn ? fmax(found[k].worst, ms) : ms};
        }
    return CONV_OK;
}

/* Gives the view memory of its own, full of noise. */
static conv_status make_array(gpu *gpu, array *view, int64_t alignment, pooled_buffer **buffer,
                              conv_error *error) {
    const int64_t size = array_pack(view, alignment), count = size / type_size(view->type);
    if (size > min64(gpu->base.memory / 8, gpu->base.largest_buffer) || count > INT32_MAX / 2)
        return FAIL(error, CONV_ERROR_MEMORY, "the arrays are too large to be timed");
    TRY(buffer_acquire(gpu, &gpu->queues[SETUP_QUEUE], size, buffer, error));
    view->base = buffer_handle(*buffer);
    view->offset = 0;
    return measure_fill_noise(gpu, view->base, view->type, (int)count, error);
}

static void remember_outcome(gpu *gpu, const rival *rivals, const times *found, int count,
                             const operands *operands) {
    int winner = 0;
    bool is_steady = true;
    double least_ms = found[0].best / LEAST_GAIN;
    for (int k = 0; k < count; k++) {
        is_steady &= found[k].worst < STEADY_SPREAD * found[k].best;
        winner = found[k].worst < least_ms ? k : winner;
        least_ms = fmin(least_ms, found[k].worst);
    }
    if (winner == 0 && !is_steady)
        return;
    double due_ms = rivals[0].estimate_ms * least_ms / found[0].best;
    profile_correct(gpu, race_key(gpu, rivals[0].kernel, operands), 1);
    if (winner != 0)
        profile_correct(gpu, race_key(gpu, rivals[winner].kernel, operands),
                        (float)(due_ms / rivals[winner].estimate_ms));
    profile_save(gpu);
}

conv_status gpu_race(device *device, const rival *rivals, int count, const operands *operands,
                     conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    const int64_t alignment = gpu_is_aligned(gpu, operands) ? VECTOR_BYTES : 1;
    struct operands own = *operands;
    own.first_member = 0;
    if (array_bytes(&own.in) + array_bytes(&own.out) > operands->memory / 2)
        return FAIL(error, CONV_ERROR_MEMORY, "the arrays do not fit twice under the memory cap");
    pooled_buffer *in = NULL, *out = NULL;
    times found[MOST_RIVALS];
    gpu_enter(gpu);
    conv_status status = make_array(gpu, &own.in, alignment, &in, error);
    if (status == CONV_OK)
        status = make_array(gpu, &own.out, alignment, &out, error);
    if (status == CONV_OK)
        status = time_rivals(gpu, rivals, count, &own, found, error);
    gpu->api->finish(&gpu->queues[SETUP_QUEUE], NULL);
    buffer_release(gpu, in);
    buffer_release(gpu, out);
    buffer_pool_trim(gpu);
    gpu_leave(gpu);
    if (status == CONV_OK)
        remember_outcome(gpu, rivals, found, count, operands);
    return status;
}
