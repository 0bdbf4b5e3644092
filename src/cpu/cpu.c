#include "cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/timing.h"
#include "cpu/costs.h"
#include "cpu/pointwise/levels.h"
#include "cpu/processor.h"
#include "cpu/transposing.h"
#include "cpu/variants/variants.h"
#include "os/clock.h"
#include "os/machine.h"

enum { EXERCISE_ROUNDS = 1 << 18, COPY_ROW_BYTES = 1 << 16 };

/* A thread's share of the last-level cache. */
#define WORKSPACE_BYTES_PER_THREAD (2 * MIB)

static void describe(const simd_level *simd, int threads, char *name, size_t size) {
    const char *model = this_processor()->model;
    snprintf(name, size, "%s (%s, %d thread%s)", *model ? model : "CPU", simd->name, threads,
             threads == 1 ? "" : "s");
}

static int list(conv_device *devices, int capacity, conv_error *why) {
    const simd_level *simd;
    if (level_choose(&simd, why) != CONV_OK)
        return 0;
    if (capacity > 0) {
        *devices = (conv_device){.is_default = true, .memory = machine_memory()};
        describe(simd, machine_cores(), devices->name, sizeof devices->name);
    }
    return 1;
}

/* A quarter of the L2 cache, through which the image also passes. */
static int64_t strip_bytes(void) {
    return min64(max64(machine_cache_bytes() / 4, 256 * KIB), 512 * KIB);
}

/* The whole device comes first in an array, then what each thread has alone. */
static device *thread_alone(device *device, int thread) {
    return &((cpu_device *)device)[1 + thread].base;
}

static conv_status open_device(int index, thread_pool *pool, device **opened, conv_error *error) {
    if (index > 0)
        return FAIL(error, CONV_ERROR_DEVICE, "the cpu back end has no device %d, only 0", index);
    const simd_level *simd;
    TRY(level_choose(&simd, error));
    const int threads = pool_threads(pool);
    const int64_t memory = machine_memory(), rows_bytes = strip_bytes();
    cpu_device *cpu = calloc(1 + (size_t)threads, sizeof *cpu);
    if (!cpu)
        return OUT_OF_MEMORY(error);
    for (int k = 0; k <= threads; k++)
        cpu[k] = (cpu_device){.base = {.memory = memory, .largest_buffer = memory},
                              .simd = simd,
                              .strip_bytes = rows_bytes};
    cpu->base.pool = pool;
    describe(simd, threads, cpu->base.name, sizeof cpu->base.name);
    *opened = &cpu->base;
    return CONV_OK;
}

static void close_device(device *device) {
    cpu_device *cpu = (cpu_device *)device;
    for (int k = 0; k <= pool_threads(device->pool); k++) {
        buffer_cache_release(&cpu[k].workspace, NULL);
        buffer_cache_release(&cpu[k].scratch, NULL);
    }
    free(cpu);
}

level_costs *cpu_costs(const device *device) {
    return costs_of(level_of(device));
}

static double pointwise_ms(const device *device, int64_t operations, int64_t bytes) {
    const level_costs *costs = cpu_costs(device);
    return ((double)operations * costs->pointwise_operation_ns +
            (double)bytes * costs->pointwise_byte_ns) /
           pool_threads(device->pool) / 1e6;
}

static int64_t workspace_bytes(const device *device) {
    return pool_threads(device->pool) * WORKSPACE_BYTES_PER_THREAD;
}

static conv_status begin(session *session, conv_error *error) {
    session->clamped = 0;
    session->workspace[0] = NULL;
    if (session->workspace_bytes == 0)
        return CONV_OK;
    session->workspace[0] =
        buffer_cache_acquire(&((cpu_device *)session->device)->workspace, session->workspace_bytes,
                             2 * session->workspace_bytes);
    return session->workspace[0] ? CONV_OK : OUT_OF_MEMORY(error);
}

static conv_status launch(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error) {
    const strip_method *method = kernel->variant->method;
    return (method->launch ? method->launch : grid_launch)(session, kernel, operands, error);
}

static conv_status launch_pointwise(session *session, void *prepared, const pointwise *work,
                                    conv_error *error) {
    (void)prepared, (void)error;
    static pointwise_rows_fn *const builds[][2] = {
        {pointwise_rows_in_floats, pointwise_rows_in_doubles},
#ifdef __x86_64__
        {avx2_pointwise_rows, avx2_pointwise_rows_in_doubles},
        {avx512_pointwise_rows, avx512_pointwise_rows_in_doubles},
#endif
    };
    pointwise_rows_fn *rows =
        builds[level_of(session->device)->rank][work->frame.program.is_precise];
    if (!transposing_run(session, rows, work))
        session->clamped += pointwise_run(rows, session->device->pool, work);
    return CONV_OK;
}

static conv_status correlate_arrays(session *session, void *prepared, const array_pair *work,
                                    conv_error *error) {
    (void)prepared;
    static row_products_fn *const builds[][2] = {
        {row_products_in_floats, row_products_in_doubles},
#ifdef __x86_64__
        {avx2_row_products, avx2_row_products_in_doubles},
        {avx512_row_products, avx512_row_products_in_doubles},
#endif
    };
    return array_pair_run(builds[level_of(session->device)->rank][work->frame.is_precise],
                          session->device->pool, work, error);
}

static conv_status end(session *session, conv_error *error) {
    (void)error;
    if (session->workspace[0])
        buffer_cache_release(&((cpu_device *)session->device)->workspace, session->workspace[0]);
    return CONV_OK;
}

typedef struct benchmark {
    const device *device;
    array from, to;
    double operations; /* of one thread */
} benchmark;

static conv_status time_copy(void *argument, double *ms, conv_error *error) {
    (void)error;
    const benchmark *copy = argument;
    double start = clock_ms();
    array_copy(copy->device->pool, &copy->from, &copy->to);
    *ms = clock_ms() - start;
    return CONV_OK;
}

static void exercise(void *argument, int thread) {
    benchmark *arithmetic = argument;
    double operations = level_of(arithmetic->device)->exercise(EXERCISE_ROUNDS);
    if (thread == 0)
        arithmetic->operations = operations;
}

static conv_status time_arithmetic(void *argument, double *ms, conv_error *error) {
    (void)error;
    thread_pool *pool = ((benchmark *)argument)->device->pool;
    double start = clock_ms();
    pool_run(pool, pool_threads(pool), exercise, argument);
    *ms = clock_ms() - start;
    return CONV_OK;
}

static conv_status measure(device *device, int64_t bytes, conv_timings *timings,
                           conv_error *error) {
    benchmark benchmark = {.device = device};
    double arithmetic_ms;
    TRY(timing_median(time_arithmetic, &benchmark, &arithmetic_ms, error));
    timings->peak_gflops = benchmark.operations * pool_threads(device->pool) / arithmetic_ms / 1e6;

    int64_t width = min64(bytes, COPY_ROW_BYTES);
    array both = {.type = CONV_U8, .size = {width, divide_up(bytes, width), 1, 1, 2}};
    TRY(array_allocate(&both, error));
    memset(both.base, 1, (size_t)array_samples(&both));
    benchmark.from = array_page(&both, 0, 0);
    benchmark.to = array_page(&both, 1, 0);
    conv_status status = timing_median(time_copy, &benchmark, &timings->copy_ms, error);
    free(both.base);
    return status;
}

static const variant *const variants[] = {&direct_variant,
                                          &integer_variant,
                                          &short_variant,
                                          &short_lines_variant,
                                          &ordered_variant,
                                          &separable_variant,
                                          &blocks_variant,
                                          &multipole_variant,
                                          &box_variant,
                                          &sliding_variant,
                                          &fft_variant,
                                          &stepped_variant,
                                          NULL};

const backend cpu_backend = {.name = "cpu",
                             .variants = variants,
                             .repeats_bits = true,
                             .list = list,
                             .open = open_device,
                             .close = close_device,
                             .thread_alone = thread_alone,
                             .pointwise_ms = pointwise_ms,
                             .workspace_bytes = workspace_bytes,
                             .begin = begin,
                             .launch = launch,
                             .launch_pointwise = launch_pointwise,
                             .correlate_arrays = correlate_arrays,
                             .end = end,
                             .measure = measure};
