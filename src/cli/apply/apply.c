/* conv apply */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "cli/apply/batch.h"
#include "cli/apply/weights.h"
#include "cli/chain.h"
#include "cli/command_line.h"
#include "cli/commands.h"

/* Weights that add up to within this of 1 are a blur's, such as nine of 0.111. */
#define BLUR_MARGIN 0.002

/* The rounding of float32 weights moves their sum by less than this. */
#define ROUNDING_MARGIN 1e-6

typedef struct recipe {
    filter_chain chain;
    conv_plan_options options; /* with only the scale and bias that are part of the filter */
    double sum;                /* of the whole chain's weights, before any scale */
    bool is_positive, is_magnitude, sums_to_zero;
} recipe;

/* ---- Plans ---- */

typedef struct plan_entry {
    run_kind kind;
    calibration encoding;
    conv_plan *plan;
    struct plan_entry *next;
} plan_entry;

/* Most files need the plan that was asked for. Others are made when a file first needs them. */
typedef struct plan_cache {
    const recipe *steps;
    conv_context *context;
    int64_t runs;
    conv_plan *asked;
    pthread_mutex_t mutex;
    plan_entry *entries;
} plan_cache;

static conv_status make_plan(const plan_cache *cache, plan_entry *entry, conv_error *error) {
    const recipe *steps = cache->steps;
    const filter_chain *chain = &steps->chain;
    conv_plan_options options = steps->options;
    options.expected_runs = cache->runs;
    options.scale *= entry->encoding.scale;
    options.bias = entry->kind == RUN_VALUES ? options.bias + entry->encoding.offset : 0;
    if (entry->kind != RUN_VALUES && options.border == CONV_BORDER_CONSTANT)
        options.border_value = entry->kind == RUN_COVERAGE;
    if (entry->kind != RUN_VARIANCES)
        return conv_plan_create_chain(cache->context, chain->filters, chain->count, &options,
                                      &entry->plan, error);

    options.scale = pow(options.scale / (options.normalize ? chain->infos[0].sum : 1), 2);
    options.normalize = false;
    options.missing = CONV_MISSING_AUTO;
    options.algorithm = CONV_ALGORITHM_AUTO;
    conv_filter *squared;
    TRY(weights_squared(chain->filters[0], &squared, error));
    conv_status status = conv_plan_create(cache->context, squared, &options, &entry->plan, error);
    conv_filter_destroy(squared);
    return status;
}

static conv_status find_plan(plan_cache *cache, run_kind kind, calibration encoding,
                             conv_plan **plan, conv_error *error) {
    plan_entry *entry = cache->entries;
    while (entry && !(entry->kind == kind && same_calibration(entry->encoding, encoding)))
        entry = entry->next;
    if (!entry) {
        entry = malloc(sizeof *entry);
        if (!entry)
            return OUT_OF_MEMORY(error);
        *entry = (plan_entry){kind, encoding, NULL, cache->entries};
        cache->entries = entry;
    }
    if (!entry->plan)
        TRY(make_plan(cache, entry, error));
    *plan = entry->plan;
    return CONV_OK;
}

static conv_status prepare(const operation *self, conv_context *context, int64_t runs,
                           void **prepared, conv_error *error) {
    plan_cache *cache = malloc(sizeof *cache);
    if (!cache)
        return OUT_OF_MEMORY(error);
    *cache = (plan_cache){self->subject, context, runs, .mutex = PTHREAD_MUTEX_INITIALIZER};
    conv_status status = find_plan(cache, RUN_VALUES, self->encoding, &cache->asked, error);
    if (status == CONV_OK)
        *prepared = cache;
    else
        self->release(cache);
    return status;
}

static void release(void *prepared) {
    plan_cache *cache = prepared;
    while (cache->entries) {
        plan_entry *entry = cache->entries;
        cache->entries = entry->next;
        conv_plan_destroy(entry->plan);
        free(entry);
    }
    free(cache);
}

static conv_status resize(void *prepared, conv_array *shape, int64_t origin[3], conv_error *error) {
    return conv_plan_output(((plan_cache *)prepared)->asked, shape, origin, error);
}

static conv_status run(void *prepared, const volume *work, conv_report *report, conv_error *error) {
    plan_cache *cache = prepared;
    conv_plan *plan;
    pthread_mutex_lock(&cache->mutex);
    conv_status status = find_plan(cache, work->kind, work->encoding, &plan, error);
    pthread_mutex_unlock(&cache->mutex);
    TRY(status);
    return conv_run_pages(plan, &work->in, &work->out, work->read, work->write, work->user, report,
                          error);
}

/* ---- What the filters do to numbers ---- */

static bool is_near_one(double gain) {
    return fabs(gain - 1) <= BLUR_MARGIN;
}

static void sum_chain(recipe *steps) {
    steps->sum = 1;
    steps->is_positive = true;
    for (int i = 0; i < steps->chain.count; i++) {
        const conv_filter_info *info = &steps->chain.infos[i];
        steps->sum *= steps->options.normalize ? 1 : info->sum;
        steps->is_positive &= info->is_positive;
        steps->is_magnitude |= info->is_magnitude;
        steps->sums_to_zero |= info->sums_to_zero;
    }
}

/* Moves the scale and bias from the recipe to the operation, where they say how results are stored.
 * They stay part of the filter in a region, since they leave the other pixels alone; and so does a
 * scale that normalises the weights, or erases the image. */
static void separate_encoding(recipe *steps, operation *op) {
    conv_plan_options *options = &steps->options;
    op->encoding = UNCALIBRATED;
    op->encodes = options->region_count == 0;
    if (!op->encodes)
        return;
    op->encoding.offset = options->bias;
    options->bias = 0;
    if (options->scale == 0 ||
        (!is_near_one(steps->sum) && is_near_one(steps->sum * options->scale)))
        return;
    op->encoding.scale = options->absolute ? fabs(options->scale) : options->scale;
    options->scale = 1;
}

static operation_response describe_response(const recipe *steps) {
    const conv_plan_options *options = &steps->options;
    double gain = steps->is_magnitude ? 0 : steps->sum * options->scale;
    bool is_zero = steps->sums_to_zero && fabs(gain) < ROUNDING_MARGIN;
    bool is_one = fabs(gain - 1) < ROUNDING_MARGIN;
    bool is_rectified = steps->is_magnitude || options->absolute;
    bool is_linear = !is_rectified && !options->linear;
    bool is_blur = steps->is_positive && (is_near_one(steps->sum) || is_near_one(gain));
    return (operation_response){
        /* Around a region lie the input's own values. */
        .gain = is_one || options->region_count ? 1
                : is_zero                       ? 0
                                                : gain,
        .follows_offsets = is_linear && options->border != CONV_BORDER_CONSTANT &&
                           options->bias == 0 && (is_one || (is_zero && !options->region_count)),
        .is_rectified = is_rectified,
        .propagates_noise = is_linear && steps->chain.count == 1,
        .renormalises = is_blur && options->missing != CONV_MISSING_SPREAD};
}

static bool is_gaussian(const operation *self, double covariance[3]) {
    const recipe *steps = self->subject;
    if (!is_near_one(self->response.gain) || self->response.is_rectified || !self->encodes)
        return false;
    covariance[0] = covariance[1] = covariance[2] = 0;
    for (int i = 0; i < steps->chain.count; i++) {
        double own[3];
        if (!weights_fit_gaussian(steps->chain.filters[i], own))
            return false;
        for (int k = 0; k < 3; k++)
            covariance[k] += own[k];
    }
    return true;
}

static void advise_on_clamping(const recipe *steps, const conv_plan_options *asked, operation *op) {
    op->clamping.suits_floats = op->encodes;
    double gain = steps->sum * asked->scale;
    bool finds_edges = steps->is_magnitude || steps->sums_to_zero;
    if (finds_edges && (op->response.is_rectified || asked->bias > 0))
        op->clamping.advice = "a smaller --scale fits the strongest edges in";
    else if (finds_edges || (gain < 0 && !asked->absolute && asked->bias == 0))
        op->clamping.advice = "--abs or --bias shows the negative values";
    else if (gain > 1 + BLUR_MARGIN)
        op->clamping.advice = asked->scale == 1 ? "--normalize keeps the brightness"
                                                : "a smaller --scale lowers the brightness";
    else if (asked->bias != 0)
        op->clamping.advice = "another --bias moves them into it";
    else
        op->clamping.is_expected = !steps->is_positive;
    if (op->clamping.is_expected)
        op->clamping.advice = "sharpening overshoots at edges, so a gentler filter clamps fewer";
}

static sample_grid grid_of(const conv_plan_options *options, const int size[FILTER_AXES]) {
    sample_grid grid = SAME_GRID;
    int sign = (options->mode == CONV_MODE_FULL) - (options->mode == CONV_MODE_VALID);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        grid.growth[axis] = sign * (int64_t)(size[axis] - 1);
    return grid;
}

static void destroy_recipe(void *subject) {
    chain_release(&((recipe *)subject)->chain);
    free(subject);
}

static conv_status make_chain(const settings *request, const conv_spacing *spacing, operation *op,
                              conv_error *error) {
    recipe *steps = calloc(1, sizeof *steps);
    if (!steps)
        return OUT_OF_MEMORY(error);
    *op = (operation){.subject = steps,
                      .destroy = destroy_recipe,
                      .rereads = request->plan.border == CONV_BORDER_WRAP,
                      .prepare = prepare,
                      .release = release,
                      .resize = resize,
                      .run = run,
                      .is_gaussian = is_gaussian};
    steps->options = request->plan;
    steps->options.verify = request->verify ? CONV_VERIFY_ALL : CONV_VERIFY_NONE;
    filter_options loading = {.memory = chain_memory(request), .spacing = spacing};
    TRY(chain_load(&request->filters, loading, &steps->chain, error));
    sum_chain(steps);
    op->remarks = steps->chain.remarks;
    memcpy(op->size, steps->chain.size, sizeof op->size);
    op->grid = grid_of(&request->plan, op->size);
    op->prefers_floats = (steps->is_magnitude || steps->sums_to_zero) && request->plan.bias == 0;
    separate_encoding(steps, op);
    op->response = describe_response(steps);
    advise_on_clamping(steps, &request->plan, op);
    return CONV_OK;
}

conv_status command_apply(const settings *request, conv_error *error) {
    TRY(batch_check(request, "apply", "a filter (-f)",
                    "conv apply -f gaussian:2 photo.jpg -o soft.jpg", error));
    return batch_run(request, make_chain, error);
}
