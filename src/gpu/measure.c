/* Timing with the images already on the device. Work is queued several times over and timed by the
 * host's clock, which treats both APIs alike and hides the wait for the last launch. */
#include <math.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/numbers.h"
#include "base/timing.h"
#include "core/image.h"
#include "gpu/method.h"
#include "gpu/recipe.h"

#define BURST_MS 3.0

enum { MOST_REPEATS = 200, PEAK_GROUPS_PER_UNIT = 64 };

typedef struct bench bench;
typedef conv_status queue_fn(const bench *work, conv_error *error);

struct bench {
    gpu *card;
    const kernel *code;
    gpu_band rows;
    size_t in_bytes;
    queue_fn *queue_once;
    int repeats;
};

static conv_status queue_kernel(const bench *work, conv_error *error) {
    return gpu_launch(work->card, work->code, &work->rows, error);
}

static conv_status queue_copy(const bench *work, conv_error *error) {
    return work->card->api->copy(work->rows.queue, work->rows.in, work->rows.out, work->in_bytes,
                                 error);
}

static gpu_grid peak_grid(const gpu *card) {
    int64_t groups = (int64_t)card->compute_units * (card->is_gpu ? PEAK_GROUPS_PER_UNIT : 1);
    return (gpu_grid){groups, 1, gpu_ready_threads(card), 0};
}

static conv_status queue_peak(const bench *work, conv_error *error) {
    const gpu *card = work->card;
    float factor = 0.5f;
    gpu_argument arguments[] = {GPU_BUFFER_ARGUMENT(work->rows.out), GPU_ARGUMENT(factor)};
    return card->api->launch(work->rows.queue, card->ready[READY_PEAK].functions[0],
                             peak_grid(card), arguments, COUNT_OF(arguments), error);
}

static conv_status time_burst(void *argument, double *ms, conv_error *error) {
    bench *work = argument;
    double start = clock_ms();
    for (int i = 0; i < work->repeats; i++)
        TRY(work->queue_once(work, error));
    TRY(work->card->api->finish(work->rows.queue, error));
    *ms = (clock_ms() - start) / work->repeats;
    work->repeats = (int)fmin(ceil(BURST_MS / *ms), MOST_REPEATS);
    return CONV_OK;
}

static conv_status time_queued(bench *work, queue_fn *queue_once, double *ms, conv_error *error) {
    work->queue_once = queue_once;
    work->repeats = 1;
    return timing_median(time_burst, work, ms, error);
}

static conv_status time_all(bench *work, const band *rows, conv_timings *timings,
                            conv_error *error) {
    gpu *card = work->card;
    gpu_rows in = {NULL, 0, gpu_stride(&rows->in)}, out = {NULL, 0, gpu_stride(&rows->out)};
    int64_t in_bytes = in.stride * rows->in.height;
    int64_t out_bytes = max64(in.stride, out.stride) * rows->out.height;
    if (in_bytes + out_bytes > card->base.memory || out_bytes > card->largest_buffer)
        return FAIL(error, CONV_ERROR_MEMORY,
                    "to be timed, both images must fit on the device and under the memory cap");
    TRY(card->api->allocate(card, (size_t)in_bytes, &work->rows.in, error));
    TRY(card->api->allocate(card, (size_t)out_bytes, &work->rows.out, error));
    in.buffer = work->rows.in;
    out.buffer = work->rows.out;
    work->in_bytes = (size_t)(image_row_bytes(&rows->in) * rows->in.height);
    work->rows = gpu_band_for(card, work->code->task, rows, in, out, card->lanes[0].queue, false);
    TRY(card->api->upload(work->rows.queue, &rows->in, in, error));
    TRY(time_queued(work, queue_copy, &timings->copy_ms, error));
    TRY(time_queued(work, queue_kernel, &timings->kernel_ms, error));

    double peak_ms;
    TRY(recipe_build_ready(card, READY_PEAK, error));
    TRY(time_queued(work, queue_peak, &peak_ms, error));
    gpu_grid grid = peak_grid(card);
    timings->peak_gflops = 2e-6 * PEAK_MULTIPLIES * (double)grid.across * grid.threads / peak_ms;
    return CONV_OK;
}

conv_status gpu_measure(device *where, const kernel *code, const band *rows, conv_timings *timings,
                        conv_error *error) {
    gpu *card = (gpu *)where;
    bench work = {.card = card, .code = code};
    gpu_lock(card);
    conv_status status = time_all(&work, rows, timings, error);
    card->api->finish(card->lanes[0].queue, NULL);
    gpu_free(card, &work.rows.in);
    gpu_free(card, &work.rows.out);
    gpu_unlock(card);
    return status;
}
