#include "cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/machine.h"
#include "base/timing.h"
#include "core/image.h"
#include "cpu/method.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

enum { EXERCISE_STEPS = 1 << 18, MODEL_LENGTH = 48 };

static void read_model(char model[MODEL_LENGTH + 1]) {
    snprintf(model, MODEL_LENGTH + 1, "CPU");
#ifdef __x86_64__
    const unsigned first_leaf = 0x80000002;
    unsigned words[3][4];
    for (unsigned k = 0; k < 3; k++)
        if (!__get_cpuid(first_leaf + k, &words[k][0], &words[k][1], &words[k][2], &words[k][3]))
            return;
    snprintf(model, MODEL_LENGTH + 1, "%.*s", MODEL_LENGTH, (const char *)words);
    for (size_t end = strlen(model); end > 0 && model[end - 1] == ' '; end--)
        model[end - 1] = '\0';
#endif
}

static void describe(const simd_level *simd, int threads, char *name, size_t size) {
    char model[MODEL_LENGTH + 1];
    read_model(model);
    snprintf(name, size, "%s (%s, %d thread%s)", model + strspn(model, " "), simd->name, threads,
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

static conv_status open_device(int number, const device *limits, device **opened,
                               conv_error *error) {
    if (number > 0)
        return FAIL(error, CONV_ERROR_DEVICE, "the cpu back end has no device %d, only 0", number);
    const simd_level *simd;
    TRY(level_choose(&simd, error));
    cpu_device *cpu = malloc(sizeof *cpu);
    if (!cpu)
        return OUT_OF_MEMORY(error);
    *cpu = (cpu_device){*limits, simd};
    describe(simd, pool_threads(limits->pool), cpu->base.name, sizeof cpu->base.name);
    *opened = &cpu->base;
    return CONV_OK;
}

static void close_device(device *where) {
    free(where);
}

typedef struct trial {
    const device *where;
    conv_image from, to;
    double operations; /* of one thread */
} trial;

static conv_status time_copy(void *argument, double *ms, conv_error *error) {
    (void)error;
    const trial *copy = argument;
    double start = clock_ms();
    pool_copy(copy->where->pool, &copy->from, &copy->to);
    *ms = clock_ms() - start;
    return CONV_OK;
}

static void exercise(void *argument, int thread) {
    trial *arithmetic = argument;
    double operations = level_of(arithmetic->where)->exercise(EXERCISE_STEPS);
    if (thread == 0)
        arithmetic->operations = operations;
}

static conv_status time_arithmetic(void *argument, double *ms, conv_error *error) {
    (void)error;
    thread_pool *pool = ((trial *)argument)->where->pool;
    double start = clock_ms();
    pool_run(pool, pool_threads(pool), exercise, argument);
    *ms = clock_ms() - start;
    return CONV_OK;
}

static conv_status measure(device *where, const kernel *code, const band *rows,
                           conv_timings *timings, conv_error *error) {
    (void)code;
    trial work = {.where = where, .from = rows->in, .to = rows->in};
    double arithmetic_ms;
    TRY(timing_median(time_arithmetic, &work, &arithmetic_ms, error));
    timings->peak_gflops = work.operations * pool_threads(where->pool) / arithmetic_ms / 1e6;

    TRY(image_allocate(&work.to, error));
    conv_status status = timing_median(time_copy, &work, &timings->copy_ms, error);
    free(work.to.data);
    return status;
}

static const variant *const variants[] = {
    &direct_variant,    &integer_variant,     &ordered_variant, &separable_variant,
    &block_box_variant, &sliding_box_variant, &fft_variant,     NULL};

const backend cpu_backend = {.name = "cpu",
                             .variants = variants,
                             .list = list,
                             .open = open_device,
                             .close = close_device,
                             .run = method_run,
                             .measure = measure};
