#include "gpu/measure.h"

#include <math.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/timing.h"
#include "gpu/session.h"
#include "gpu/sources.h"
#include "gpu/variant.h"
#include "os/clock.h"

#define BURST_MS 2.0
#define STEADY_SPREAD 1.15
#define IDLE_ROUND_TRIP_MS 0.3

/* Each end of a copy. It must be larger than the device's cache. */
#define COPY_BYTES (192 * MIB)

enum { MOST_REPEATS = 200, BURSTS = 4, PEAK_GROUPS_PER_UNIT = 64, WARP = 32 };

conv_status burst_time(void *argument, double *ms, conv_error *error) {
    burst *timed = argument;
    gpu_queue *queue = &timed->gpu->queues[SETUP_QUEUE];
    const int repeats = (int)max64(timed->repeats, 1);
    const double start = clock_ms();
    conv_status status = CONV_OK;
    for (int i = 0; i < repeats && status == CONV_OK; i++)
        status = timed->queue_once(timed->work, queue, error);
    conv_status finished = timed->gpu->api->finish(queue, status == CONV_OK ? error : NULL);
    *ms = (clock_ms() - start) / repeats;
    timed->repeats = (int)fmin(ceil(BURST_MS / *ms), MOST_REPEATS);
    return status == CONV_OK ? finished : status;
}

/* ---- The kernels of kernels/peak.cl ---- */

static conv_status find_function(gpu *gpu, const char *name, bool precise, bool is_built_in,
                                 void **function, conv_error *error) {
    program_spec spec = {.functions = {name}, .files = {peak_source}, .is_built_in = is_built_in};
    spec_define(&spec, "PRECISE", precise);
    void **functions;
    TRY(program_keep(gpu, &spec, &functions, error));
    *function = functions[0];
    return CONV_OK;
}

conv_status measure_fill_noise(gpu *gpu, gpu_buffer buffer, conv_type type, int count,
                               conv_error *error) {
    const bool precise = type == CONV_F64;
    void *function;
    TRY(find_function(gpu, precise ? "precise_fill_noise" : "fill_noise", precise, true, &function,
                      error));
    const int threads = gpu_usual_threads(gpu), code = (int)type;
    gpu_argument arguments[] = {GPU_BUFFER_ARGUMENT(buffer), GPU_ARGUMENT(code),
                                GPU_ARGUMENT(count)};
    return gpu->api->launch(&gpu->queues[SETUP_QUEUE], function,
                            (gpu_grid){divide_up(count, threads), 1, 1, .threads = threads},
                            arguments, COUNT_OF(arguments), error);
}

typedef struct bench {
    gpu *gpu;
    gpu_buffer from, to;
    int64_t size;
    void *peak;
    gpu_grid grid;
} bench;

static conv_status queue_copy(const void *work, gpu_queue *queue, conv_error *error) {
    const bench *copy = work;
    return copy->gpu->api->copy(queue, copy->from, copy->to, (size_t)copy->size, error);
}

static conv_status queue_peak(const void *work, gpu_queue *queue, conv_error *error) {
    const bench *sums = work;
    float factor = 0.5f;
    gpu_argument arguments[] = {GPU_BUFFER_ARGUMENT(sums->to), GPU_ARGUMENT(factor)};
    return sums->gpu->api->launch(queue, sums->peak, sums->grid, arguments, COUNT_OF(arguments),
                                  error);
}

/* ---- Rates ---- */

/* Work of another process, or a stream's, makes even the least launch wait. */
static conv_status check_idle(gpu *gpu, bool *is_steady, conv_error *error) {
    gpu_queue *queue = &gpu->queues[SETUP_QUEUE];
    const double start = clock_ms();
    TRY(gpu->api->clear(queue, gpu->sessions->unread_counters, sizeof(uint32_t), error));
    TRY(gpu->api->finish(queue, error));
    *is_steady &= clock_ms() - start < IDLE_ROUND_TRIP_MS;
    return CONV_OK;
}

/* The least time of several bursts, after one that warms up. It is steady if they all agree, and
 * the device is idle between them. */
static conv_status time_least(burst timed, double *least_ms, bool *is_steady, conv_error *error) {
    TRY(burst_time(&timed, least_ms, error));
    TRY(check_idle(timed.gpu, &(bool){true}, error));
    double most_ms = 0;
    for (int k = 0; k < BURSTS; k++) {
        double ms;
        TRY(burst_time(&timed, &ms, error));
        TRY(check_idle(timed.gpu, is_steady, error));
        *least_ms = k > 0 ? fmin(*least_ms, ms) : ms;
        most_ms = fmax(most_ms, ms);
    }
    *is_steady &= most_ms < STEADY_SPREAD * *least_ms;
    return CONV_OK;
}

typedef struct peak_kernel {
    const char *name;
    bool precise;
    bool is_built_in; /* that binary may be for a card without tensor cores */
    double per_thread;
} peak_kernel;

static const peak_kernel float_peak = {"peak", false, true, PEAK_MULTIPLIES},
                         double_peak = {"precise_peak", true, true, PEAK_MULTIPLIES},
                         tensor_peak = {"tensor_peak", false, false, (double)PEAK_PRODUCTS / WARP};

/* Doubles may be 64 times slower than floats, so they get fewer groups. */
static conv_status measure_peak(gpu *gpu, peak_kernel kernel, double *rate, bool *is_steady,
                                conv_error *error) {
    int64_t groups = gpu->is_gpu ? PEAK_GROUPS_PER_UNIT / (kernel.precise ? 4 : 1) : 1;
    bench sums = {gpu, .to = gpu->sessions->unread_counters,
                  .grid = {groups * gpu->compute_units, 1, 1, .threads = gpu_usual_threads(gpu)}};
    TRY(find_function(gpu, kernel.name, kernel.precise, kernel.is_built_in, &sums.peak, error));
    double ms;
    TRY(time_least((burst){gpu, queue_peak, &sums, 0}, &ms, is_steady, error));
    *rate = kernel.per_thread * (double)sums.grid.across * sums.grid.threads / ms;
    return CONV_OK;
}

static conv_status measure_copy(gpu *gpu, int64_t size, double *ms, bool *is_steady,
                                conv_error *error) {
    pooled_buffer *ends[2] = {0};
    conv_status status = CONV_OK;
    for (int k = 0; k < 2 && status == CONV_OK; k++)
        status = buffer_acquire(gpu, &gpu->queues[SETUP_QUEUE], size, &ends[k], error);
    if (status == CONV_OK) {
        bench copy = {gpu, buffer_handle(ends[0]), buffer_handle(ends[1]), .size = size};
        burst timed = {gpu, queue_copy, &copy, 0};
        status = is_steady ? time_least(timed, ms, is_steady, error)
                           : timing_median(burst_time, &timed, ms, error);
    }
    buffer_release(gpu, ends[0]);
    buffer_release(gpu, ends[1]);
    return status;
}

conv_status measure_rates(gpu *gpu, gpu_rates *rates, bool *is_steady, conv_error *error) {
    *is_steady = true;
    TRY(measure_peak(gpu, float_peak, &rates->floats, is_steady, error));
    rates->doubles = rates->products = rates->floats;
    if (gpu->has_doubles)
        TRY(measure_peak(gpu, double_peak, &rates->doubles, is_steady, error));
    if (gpu->tensor_shared_bytes && !gpu->why_no_compiler)
        TRY(measure_peak(gpu, tensor_peak, &rates->products, is_steady, error));
    const int64_t size = min64(min64(COPY_BYTES, gpu->base.memory / 4), gpu->base.largest_buffer);
    double ms;
    TRY(measure_copy(gpu, size, &ms, is_steady, error));
    rates->bytes = 2 * (double)size / ms;
    buffer_pool_trim(gpu);
    return CONV_OK;
}

conv_status gpu_measure(device *device, int64_t size, conv_timings *timings, conv_error *error) {
    gpu *gpu = (struct gpu *)device;
    double floats = 0;
    bool is_steady = true;
    gpu_enter(gpu);
    conv_status status = measure_copy(gpu, size, &timings->copy_ms, NULL, error);
    if (status == CONV_OK)
        status = measure_peak(gpu, float_peak, &floats, &is_steady, error);
    gpu_leave(gpu);
    timings->peak_gflops = 2e-6 * floats;
    return status;
}
