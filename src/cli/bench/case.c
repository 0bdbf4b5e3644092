#include "cli/bench/case.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/types.h"

/* Where the arithmetic cannot be counted, a kernel within this many copies waits for memory. */
#define MEMORY_BOUND_COPIES 2

enum { ALIGNMENT = 64 }; /* a cache line */

/* The upper half of a linear congruential generator's state. */
static uint32_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(2862933555777941757) + UINT64_C(3037000493);
    return (uint32_t)(*state >> 32);
}

static size_t bytes_of(const conv_array *shape) {
    return (size_t)bench_samples(shape) * (size_t)type_size(shape->type);
}

/* Integers take their whole range, and floats 0 to 1. */
static void fill_random(const conv_array *image) {
    uint64_t state = 1;
    if (type_is_float(image->type)) {
        for (int64_t i = 0, count = (int64_t)bench_samples(image); i < count; i++)
            sample_store(image->data, image->type, i, (next_random(&state) >> 8) * 0x1p-24);
        return;
    }
    char *bytes = image->data;
    size_t size = bytes_of(image), done = 0;
    for (; done + sizeof(uint32_t) <= size; done += sizeof(uint32_t))
        memcpy(bytes + done, &(uint32_t){next_random(&state)}, sizeof(uint32_t));
    for (; done < size; done++)
        bytes[done] = (char)next_random(&state);
}

static conv_status allocate(conv_context *context, const bench_case *config, conv_array *image,
                            conv_error *error) {
    if (!config->pageable)
        return conv_alloc(context, bytes_of(image), &image->data, error);
    image->data = aligned_alloc(ALIGNMENT, (size_t)round_up((int64_t)bytes_of(image), ALIGNMENT));
    return image->data ? CONV_OK : OUT_OF_MEMORY(error);
}

static void release(conv_context *context, const bench_case *config, const conv_array *image) {
    if (config->pageable)
        free(image->data);
    else
        conv_free(context, image->data);
}

static conv_status measure(conv_context *context, const bench_case *config, conv_plan *plan,
                           bench_result *result, conv_error *error) {
    conv_array in = config->shape, out = result->out;
    conv_status status = allocate(context, config, &in, error);
    if (status == CONV_OK)
        status = allocate(context, config, &out, error);
    if (status == CONV_OK) {
        fill_random(&in);
        /* Neither black nor white, so that a pixel that is never written does not verify. */
        memset(out.data, 0x55, bytes_of(&out));
        status = conv_measure_array(plan, &in, &out, &result->timings, &result->report, error);
    }
    release(context, config, &in);
    release(context, config, &out);
    return status;
}

int64_t bench_taps(const filter_chain *chain, bool separable) {
    int64_t taps = 0;
    for (int i = 0; i < chain->count; i++)
        taps += separable ? chain->infos[i].separable_taps : chain->infos[i].taps;
    return taps;
}

/* In thousands of millions a second. */
static double rate(double amount, double ms) {
    return ms > 0 ? amount / ms / 1e6 : 0;
}

static void compare_with_limits(const bench_case *config, bench_result *result) {
    const conv_timings *time = &result->timings;
    bool separable = strcmp(result->report.algorithm, "separable") == 0;
    bool direct = strcmp(result->report.algorithm, "direct") == 0;
    double samples = bench_samples(&config->shape), results = bench_samples(&result->out);
    int size = type_size(config->shape.type);
    double operations = 2 * results * (double)bench_taps(config->chain, separable);
    result->gbps = rate((samples + results) * size, time->kernel_ms);
    result->copy_gbps = rate(2 * samples * size, time->copy_ms);
    result->gflops = rate(operations, time->kernel_ms);
    result->equivalent =
        !(direct || separable) || operations == 0 || result->gflops > time->peak_gflops;

    double memory_share = result->copy_gbps > 0 ? result->gbps / result->copy_gbps : 0;
    double arithmetic_share = time->peak_gflops > 0 ? result->gflops / time->peak_gflops : 0;
    if (result->equivalent) {
        result->memory_bound = memory_share * MEMORY_BOUND_COPIES >= 1;
        result->share_of_limit = result->memory_bound ? memory_share : 0;
    } else {
        result->memory_bound = memory_share >= arithmetic_share;
        result->share_of_limit = fmax(memory_share, arithmetic_share);
    }
}

conv_status bench_run(conv_context *context, const bench_case *config, bench_result *result,
                      conv_error *error) {
    *result = (bench_result){0};
    conv_plan_options options = config->plan;
    options.verify = CONV_VERIFY_SAMPLE;
    options.expected_runs = INT32_MAX;
    conv_plan *plan;
    TRY(config->formula ? formula_plan(config->formula, context, &options, &plan, error)
                        : conv_plan_create_chain(context, config->chain->filters,
                                                 config->chain->count, &options, &plan, error));
    result->out = config->shape;
    conv_status status = conv_plan_output(plan, &result->out, NULL, error);
    if (status == CONV_OK)
        status = measure(context, config, plan, result, error);
    conv_plan_destroy(plan);
    result->verified = status == CONV_OK;
    if (status == CONV_OK || status == CONV_ERROR_MISMATCH)
        compare_with_limits(config, result);
    return status;
}
