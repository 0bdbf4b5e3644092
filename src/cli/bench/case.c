#include "cli/bench/case.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "core/types.h"
#include "filter/filter.h"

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
    conv_array in = config->shape, out = config->shape;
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

static int64_t count_taps(const double *weights, int count) {
    int64_t taps = 0;
    for (int i = 0; i < count; i++)
        taps += weights[i] != 0;
    return taps;
}

/* Terms that are added up overlap, so one dense filter takes about the largest one's taps. */
static int64_t taps_of_terms(const conv_filter *filter, bool separable) {
    int64_t total = 0;
    for (int t = 0; t < filter->term_count; t++) {
        int64_t dense = 1, passes = 0;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            int64_t taps = count_taps(filter->terms[t].lines[axis], filter->size[axis]);
            dense *= taps;
            passes += taps > 1 ? taps : 0;
        }
        total = separable           ? total + max64(passes, 1)
                : filter->magnitude ? total + dense
                                    : max64(total, dense);
    }
    return total;
}

static int64_t taps_of_weights(const conv_filter *filter, bool separable) {
    int width = filter->size[AXIS_X], height = filter->size[AXIS_Y], depth = filter->size[AXIS_Z];
    int64_t taps = 0, widest_row = 0, tallest_page = 0, pages = 0;
    for (int64_t z = 0; z < depth; z++) {
        int64_t rows = 0;
        for (int y = 0; y < height; y++) {
            int64_t in_row = count_taps(filter->weights + (z * height + y) * width, width);
            taps += in_row;
            rows += in_row > 0;
            widest_row = max64(widest_row, in_row);
        }
        pages += rows > 0;
        tallest_page = max64(tallest_page, rows);
    }
    return separable ? min64(taps, widest_row + tallest_page + (pages > 1 ? pages : 0)) : taps;
}

int64_t bench_taps(const filter_chain *chain, bool separable) {
    int64_t taps = 0;
    for (int i = 0; i < chain->count; i++) {
        const conv_filter *filter = chain->filters[i];
        taps += (filter->weights ? taps_of_weights : taps_of_terms)(filter, separable);
    }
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
    double samples = bench_samples(&config->shape);
    double bytes = 2 * samples * type_size(config->shape.type);
    double operations = 2 * samples * (double)bench_taps(config->chain, separable);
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

conv_status bench_run(conv_context *context, const bench_case *config, bench_result *result,
                      conv_error *error) {
    *result = (bench_result){0};
    conv_plan_options options = config->plan;
    options.verify = CONV_VERIFY_SAMPLE;
    options.expected_runs = INT32_MAX;
    conv_plan *plan;
    TRY(conv_plan_create_chain(context, config->chain->filters, config->chain->count, &options,
                               &plan, error));
    conv_status status = measure(context, config, plan, result, error);
    conv_plan_destroy(plan);
    result->verified = status == CONV_OK;
    if (status == CONV_OK || status == CONV_ERROR_MISMATCH)
        compare_with_limits(config, result);
    return status;
}
