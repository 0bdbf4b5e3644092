#include "cli/bench/case.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/image.h"

/* Where the arithmetic cannot be counted, a kernel within this many copies waits for memory. */
#define MEMORY_BOUND_COPIES 2

/* The upper half of a linear congruential generator's state. */
static uint32_t next_random(uint64_t *state) {
    *state = *state * UINT64_C(2862933555777941757) + UINT64_C(3037000493);
    return (uint32_t)(*state >> 32);
}

/* Integers take their whole range, and floats 0 to 1. */
static void fill_random(const conv_image *image) {
    uint64_t state = 1;
    char *bytes = image->data;
    int64_t size = image_extent(image), done = 0;
    for (; done + 4 <= size; done += 4) {
        uint32_t bits = next_random(&state);
        float fraction = (float)(bits >> 8) * 0x1p-24f;
        if (image->type == CONV_F32)
            memcpy(&bits, &fraction, sizeof bits);
        memcpy(bytes + done, &bits, sizeof bits);
    }
    for (; done < size; done++)
        bytes[done] = (char)next_random(&state);
}

static conv_status allocate(conv_context *context, const bench_case *job, conv_image *image,
                            conv_error *error) {
    if (job->pageable)
        return image_allocate(image, error);
    image->stride = image_row_bytes(image);
    return conv_alloc(context, (size_t)image_extent(image), &image->data, error);
}

static void release(conv_context *context, const bench_case *job, const conv_image *image) {
    if (job->pageable)
        free(image->data);
    else
        conv_free(context, image->data);
}

static conv_status measure(conv_context *context, const bench_case *job, conv_plan *plan,
                           bench_result *result, conv_error *error) {
    conv_image in = job->shape, out = job->shape;
    conv_status status = allocate(context, job, &in, error);
    if (status == CONV_OK)
        status = allocate(context, job, &out, error);
    if (status == CONV_OK) {
        fill_random(&in);
        /* Neither black nor white, so that a pixel that is never written does not verify. */
        memset(out.data, 0x55, (size_t)image_extent(&out));
        status = conv_measure(plan, &in, &out, &result->timings, &result->report, error);
    }
    release(context, job, &in);
    release(context, job, &out);
    return status;
}

static int64_t taps_per_sample(const conv_filter *filter, bool separable) {
    int width, height;
    const float *weights = conv_filter_weights(filter, &width, &height);
    int64_t taps = 0, widest_row = 0, rows = 0;
    for (int j = 0; j < height; j++) {
        int64_t in_row = 0;
        for (int i = 0; i < width; i++)
            in_row += weights[j * width + i] != 0;
        taps += in_row;
        rows += in_row > 0;
        widest_row = max64(widest_row, in_row);
    }
    return separable ? min64(taps, widest_row + rows) : taps;
}

/* In thousands of millions a second. */
static double rate(double amount, double ms) {
    return ms > 0 ? amount / ms / 1e6 : 0;
}

static void compare_with_limits(const bench_case *job, bench_result *result) {
    const conv_timings *time = &result->timings;
    bool separable = strcmp(result->report.algorithm, "separable") == 0;
    bool direct = strcmp(result->report.algorithm, "direct") == 0;
    double samples = (double)(image_row_samples(&job->shape) * job->shape.height);
    double bytes = 2 * samples * type_size(job->shape.type);
    double operations = 2 * samples * (double)taps_per_sample(job->filter, separable);
    result->gbps = rate(bytes, time->kernel_ms);
    result->copy_gbps = rate(bytes, time->copy_ms);
    result->gflops = rate(operations, time->kernel_ms);
    result->equivalent = !(direct || separable) || result->gflops > time->peak_gflops;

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

conv_status bench_run(conv_context *context, const bench_case *job, bench_result *result,
                      conv_error *error) {
    *result = (bench_result){0};
    conv_plan_options options = job->plan;
    options.verify = CONV_VERIFY_SAMPLE;
    options.expected_runs = INT32_MAX;
    conv_plan *plan;
    TRY(conv_plan_create(context, job->filter, &options, &plan, error));
    conv_status status = measure(context, job, plan, result, error);
    conv_plan_destroy(plan);
    result->verified = status == CONV_OK;
    if (status == CONV_OK || status == CONV_ERROR_MISMATCH)
        compare_with_limits(job, result);
    return status;
}
