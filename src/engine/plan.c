#include "engine/plan.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "engine/options.h"
#include "engine/planner.h"
#include "filter/filter.h"

static bool fits_float(double value) {
    return fabs(value) <= FLT_MAX;
}

static conv_status check_options(const conv_plan_options *options, const conv_filter *filter,
                                 conv_error *error) {
    if ((unsigned)options->border > CONV_BORDER_WRAP)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown border %d", (int)options->border);
    if ((unsigned)options->algorithm > CONV_ALGORITHM_TENSOR)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown algorithm %d", (int)options->algorithm);
    if ((unsigned)options->verify > CONV_VERIFY_ALL)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown verification %d", (int)options->verify);
    if (!fits_float(options->scale) || !fits_float(options->bias))
        return FAIL(error, CONV_ERROR_ARGUMENT, "the scale and the bias must fit in a float");
    if (options->anchor_x < -1 || options->anchor_x >= filter->width || options->anchor_y < -1 ||
        options->anchor_y >= filter->height)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the anchor %d,%d is outside the %dx%d filter; it runs from 0,0 to %d,%d",
                    options->anchor_x, options->anchor_y, filter->width, filter->height,
                    filter->width - 1, filter->height - 1);
    if (options->reproducible && options->algorithm > CONV_ALGORITHM_DIRECT)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "only the direct algorithm is reproducible, since the others reorder the sum");
    return CONV_OK;
}

static conv_status orient(const conv_filter *filter, const conv_plan_options *options,
                          stencil *result, conv_error *error) {
    int count = filter->width * filter->height;
    *result = (stencil){.width = filter->width,
                        .height = filter->height,
                        .anchor_x = options->anchor_x < 0 ? filter->width / 2 : options->anchor_x,
                        .anchor_y = options->anchor_y < 0 ? filter->height / 2 : options->anchor_y,
                        .weights = malloc((size_t)count * sizeof(float))};
    if (!result->weights)
        return OUT_OF_MEMORY(error);
    for (int k = 0; k < count; k++)
        result->weights[k] = filter->weights[options->flip ? count - 1 - k : k];
    if (options->flip) {
        result->anchor_x = filter->width - 1 - result->anchor_x;
        result->anchor_y = filter->height - 1 - result->anchor_y;
    }
    return CONV_OK;
}

static conv_status normalize(conv_plan *plan, conv_error *error) {
    double sum = plan->filter.positive_sum + plan->filter.negative_sum;
    /* 0.1, 0.2 and -0.3 sum to zero too, though their floats do not quite. */
    double noise = plan->filter.whole ? 0 : FLT_EPSILON * analysis_magnitude(&plan->filter);
    if (fabs(sum) <= noise)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "cannot normalize: the filter's weights sum to zero; give a scale instead");
    plan->options.scale /= sum;
    if (!fits_float(plan->options.scale))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "cannot normalize: the filter's weights sum to only %g", sum);
    return CONV_OK;
}

conv_status conv_plan_create(conv_context *context, const conv_filter *filter,
                             const conv_plan_options *given, conv_plan **plan, conv_error *error) {
    if (plan)
        *plan = NULL;
    if (!context || !filter || !plan)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_create: an argument is NULL");
    conv_plan_options options = conv_plan_defaults();
    TRY(options_take(&options, sizeof options, given, error));
    TRY(check_options(&options, filter, error));

    conv_plan *made = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(error);
    pthread_mutex_init(&made->lock, NULL);
    made->context = context;
    made->options = options;
    conv_status status = orient(filter, &options, &made->given, error);
    if (status == CONV_OK)
        status = analysis_create(&made->given, &made->filter, error);
    if (status == CONV_OK && options.normalize)
        status = normalize(made, error);
    if (status == CONV_OK)
        *plan = made;
    else
        conv_plan_destroy(made);
    return status;
}

void conv_plan_destroy(conv_plan *plan) {
    if (!plan)
        return;
    planner_release(plan);
    analysis_release(&plan->filter);
    free(plan->given.weights);
    pthread_mutex_destroy(&plan->lock);
    free(plan);
}
