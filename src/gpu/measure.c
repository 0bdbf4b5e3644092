/* Timing the device's own limits. Work is queued several times over and timed by the
 * host's clock, which treats both APIs alike and hides the wait for the last launch. */
#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/timing.h"
#include "gpu/session.h"
#include "gpu/sources.h"
#include "gpu/variant.h"
#include "os/clock.h"

#define BURST_MS 3.0

enum { MOST_REPEATS = 200, PEAK_GROUPS_PER_UNIT = 64 };

typedef struct bench bench;
typedef conv_status queue_fn(const bench *bench, conv_error *error);

struct bench {
    gpu *gpu;
    gpu_queue *queue;
    gpu_buffer from, to;
    int64_t size;
    void *peak;
    queue_fn *queue_once;
    int repeats;
};

static conv_status queue_copy(const bench *bench, conv_error *error) {
    return bench->gpu->api->copy(bench->queue, bench->from, bench->to, (size_t)bench->size, error);
}

static gpu_grid peak_grid(const gpu *gpu) {
    int64_t groups = (int64_t)gpu->compute_units * (gpu->is_gpu ? PEAK_GROUPS_PER_UNIT : 1);
    return (gpu_grid){groups, 1, 1, gpu_usual_threads(gpu), 0};
}

static conv_status queue_peak(const bench *bench, conv_error *error) {
    float factor = 0.5f;
    gpu_argument arguments[] = {GPU_BUFFER_ARGUMENT(bench->to), GPU_ARGUMENT(factor)};
    return bench->gpu->api->launch(bench->queue, bench->peak, peak_grid(bench->gpu), arguments,
                                   COUNT_OF(arguments), error);
}

static conv_status time_burst(void *argument, double *ms, conv_error *error) {
    bench *bench = argument;
    double start = clock_ms();
    for (int i = 0; i < bench->repeats; i++)
        TRY(bench->queue_once(bench, error));
    TRY(bench->gpu->api->finish(bench->queue, error));
    *ms = (clock_ms() - start) / bench->repeats;
    bench->repeats = (int)fmin(ceil(BURST_MS / *ms), MOST_REPEATS);
    return CONV_OK;
}

static conv_status time_queued(bench *bench, queue_fn *queue_once, double *ms, conv_error *error) {
    bench->queue_once = queue_once;
    bench->repeats = 1;
    return timing_median(time_burst, bench, ms, error);
}

static conv_status time_all(bench *bench, conv_timings *timings, conv_error *error) {
    static const program_spec spec = {
        .functions = {"peak"}, .files = {peak_source}, .is_built_in = true};
    TRY(time_queued(bench, queue_copy, &timings->copy_ms, error));
    double peak_ms;
    TRY(program_keep(bench->gpu, &spec, &bench->peak, error));
    TRY(time_queued(bench, queue_peak, &peak_ms, error));
    gpu_grid grid = peak_grid(bench->gpu);
    timings->peak_gflops = 2e-6 * PEAK_MULTIPLIES * (double)grid.across * grid.threads / peak_ms;
    return CONV_OK;
}

/* The workspaces of two queues are the copy's ends. */
conv_status gpu_measure(device *device, int64_t size, conv_timings *timings, conv_error *error) {
    session session = {.device = device, .queue_count = 2, .workspace_bytes = size};
    TRY(gpu_begin(&session, error));
    bench bench = {session_gpu(&session), session_queue(&session), session.workspace[0],
                   session.workspace[1], .size = size};
    conv_status status = time_all(&bench, timings, error);
    conv_status ended = gpu_end(&session, status == CONV_OK ? error : NULL);
    return status == CONV_OK ? ended : status;
}
