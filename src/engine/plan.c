#include "engine/plan.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/forms.h"
#include "engine/plan_options.h"
#include "engine/planner.h"
#include "engine/slots.h"
#include "filter/terms.h"

/* Wide enough for weights typed to three places, such as nine of 0.111. */
#define BLUR_SUM_MARGIN 2e-3

/* The caller's doubles, two copies of them, and an analysis's floats and integers. So many bytes of
 * them are part of the idle process. */
#define BYTES_PER_WEIGHT 32
#define UNCOUNTED_BYTES (4 * MIB)

static conv_status check_sum(const conv_filter *filter, int64_t member, double scale,
                             conv_error *error) {
    if (filter->magnitude)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "cannot normalize: a magnitude has no sum of weights; give a scale instead");
    double sum = filter_sum(filter, member);
    /* 0.1, 0.2 and -0.3 sum to zero too, though their floats do not quite. */
    bool is_noise = fabs(sum) <= FLT_EPSILON * filter_magnitude(filter, member);
    for (int64_t k = 0; is_noise && sum != 0 && filter->weights; k++) {
        if (k == filter_volume(filter))
            is_noise = false;
        else if (fmod(filter->weights[member * filter_volume(filter) + k], 1) != 0)
            break;
    }
    if (is_noise)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "cannot normalize: the filter's weights sum to zero; give a scale instead");
    if (fabs(scale / sum) > FLT_MAX)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "cannot normalize: the filter's weights sum to only %g", sum);
    return CONV_OK;
}

/* One scale cannot normalise a bank, so its weights are divided instead. */
static conv_status normalize(conv_filter *filter, double scale, conv_error *error) {
    int64_t volume = filter_volume(filter);
    for (int64_t member = 0; member < filter->members; member++) {
        TRY(check_sum(filter, member, scale, error));
        double sum = filter_sum(filter, member);
        for (int64_t k = 0; filter->members > 1 && k < volume; k++)
            filter->weights[member * volume + k] /= sum;
    }
    return CONV_OK;
}

static int64_t count_taps(const double *weights, int64_t count) {
    int64_t taps = 0;
    for (int64_t k = 0; k < count; k++)
        taps += weights[k] != 0;
    return taps;
}

/* The places along an axis where any term has a tap. */
static int count_places(const conv_filter *filter, int axis) {
    int places = 0;
    for (int k = 0; k < filter->size[axis]; k++) {
        bool is_tap = false;
        for (int t = 0; t < filter->term_count; t++)
            is_tap |= filter->terms[t].lines[axis][k] != 0;
        places += is_tap;
    }
    return places;
}

static bool has_several_taps(const conv_filter *filter) {
    if (filter->weights)
        return count_taps(filter->weights, filter_volume(filter) * filter->members) >
               filter->members;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (count_places(filter, axis) > 1)
            return true;
    return false;
}

/* Of the weights as floats. Terms are drawn for it only where they will be drawn to be summed. */
static double rounded_sum(const conv_filter *filter, bool is_drawn) {
    double sum = 0, row[CONV_MAX_FILTER_SIDE];
    if (!filter->weights && (!is_drawn || filter->magnitude || filter->size[AXIS_Z] > 1))
        return filter_sum(filter, 0);
    int width = filter->size[AXIS_X];
    for (int64_t y = 0; y < filter_volume(filter) / width; y++) {
        if (!filter->weights)
            terms_draw_row(filter->terms, filter->term_count, (place_range){0, width}, (int)y, 0,
                           row);
        for (int x = 0; x < width; x++)
            sum += (float)(filter->weights ? filter->weights[y * width + x] : row[x]);
    }
    return sum;
}

static void study(chain_link *link, const conv_plan_options *options, double scale) {
    const conv_filter *filter = link->filter;
    link->sum = filter_sum(filter, 0);
    link->rounded_sum = rounded_sum(filter, options->reproducible);
    link->has_several_taps = has_several_taps(filter);
    link->sums_agree = true;
    link->is_blur = filter_is_positive(filter);
    for (int64_t member = 0; member < filter->members; member++) {
        double sum = member ? filter_sum(filter, member) : link->sum;
        link->sums_agree &= fabs(sum - link->sum) <= WEIGHT_ERROR_BUDGET * fabs(sum);
        link->is_blur &= options->normalize || fabs(sum - 1) <= BLUR_SUM_MARGIN ||
                         fabs(scale * sum - 1) <= BLUR_SUM_MARGIN;
    }
}

static conv_status add_link(conv_plan *plan, const conv_filter *filter, bool is_last,
                            conv_error *error) {
    const conv_plan_options *options = &plan->options;
    const int anchor[] = {options->anchor_x, options->anchor_y, options->anchor_z};
    chain_link *link = &plan->links[plan->link_count];
    double scale = is_last ? options->scale : 1;
    TRY(filter_orient(filter, anchor, options->flip, &link->filter, error));
    plan->link_count++;
    if (options->normalize)
        TRY(normalize(link->filter, scale, error));
    study(link, options, scale);
    if (filter->weights)
        plan->bytes +=
            max64(BYTES_PER_WEIGHT * filter_volume(filter) * filter->members - UNCOUNTED_BYTES, 0);
    return CONV_OK;
}

static conv_status check_missing(const conv_plan *plan, conv_error *error) {
    conv_missing rule = plan->options.missing;
    bool suits = rule == CONV_MISSING_AUTO || rule == CONV_MISSING_SPREAD;
    for (int index = 0; index < plan->link_count; index++)
        suits |= plan->links[index].is_blur || plan->links[index].filter->terms_are_blurs;
    if (suits)
        return CONV_OK;
    return FAIL(
        error, CONV_ERROR_ARGUMENT,
        "only a blur can %s missing data, and this filter has a negative weight or does not "
        "sum to 1; normalize it, or let missing data spread",
        rule == CONV_MISSING_KEEP ? "keep" : "fill");
}

/* NOLINTBEGIN(misc-no-recursion): once, for the plan outside a region */
conv_status plan_create_identity(conv_context *context, conv_plan_options options, conv_plan **plan,
                                 conv_error *error) {
    options.missing = CONV_MISSING_SPREAD;
    conv_filter *identity;
    TRY(conv_filter_create(1, 1, &(float){1}, &identity, error));
    conv_status status = conv_plan_create(context, identity, &options, plan, error);
    conv_filter_destroy(identity);
    return status;
}

static conv_status plan_outside(conv_plan *plan, conv_error *error) {
    conv_plan_options options = conv_plan_defaults();
    options.verify = plan->options.verify;
    options.reproducible = plan->options.reproducible;
    return plan_create_identity(plan->context, options, &plan->outside, error);
}

static conv_status fill(conv_plan *plan, const conv_filter *const *filters, int count,
                        conv_error *error) {
    conv_plan_options *options = &plan->options;
    const site *named = plan->context->named;
    /* The serial back end is there to give the reference's own bytes. */
    if (named && named->owner == backend_at(SERIAL_BACKEND))
        options->reproducible |= options->algorithm <= CONV_ALGORITHM_DIRECT;
    if (options->mode == CONV_MODE_VALID) {
        options->border = CONV_BORDER_EDGE;
        options->border_value = 0;
    }
    for (int index = 0; index < count; index++)
        TRY(add_link(plan, filters[index], index == count - 1, error));
    TRY(check_missing(plan, error));
    return options->region_width ? plan_outside(plan, error) : CONV_OK;
}

conv_status conv_plan_create_chain(conv_context *context, const conv_filter *const *filters,
                                   int count, const conv_plan_options *given, conv_plan **plan,
                                   conv_error *error) {
    if (plan)
        *plan = NULL;
    if (count < 1 || count > CONV_MAX_CHAIN)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a chain has from 1 to %d filters, not %d",
                    CONV_MAX_CHAIN, count);
    for (int index = 0; index < count; index++)
        if (!context || !filters || !filters[index] || !plan)
            return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_create: an argument is NULL");
    conv_plan_options options;
    TRY(plan_options_take(given, filters, count, &options, error));
    conv_plan *made = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(error);
    made->context = context;
    made->options = options;
    conv_status status = fill(made, filters, count, error);
    if (status == CONV_OK)
        *plan = made;
    else
        conv_plan_destroy(made);
    return status;
}

conv_status conv_plan_create(conv_context *context, const conv_filter *filter,
                             const conv_plan_options *options, conv_plan **plan,
                             conv_error *error) {
    return conv_plan_create_chain(context, &filter, 1, options, plan, error);
}
/* NOLINTEND(misc-no-recursion) */

void conv_plan_destroy(conv_plan *plan) {
    for (conv_plan *next; plan; plan = next) {
        next = plan->outside;
        background_task_wait(&plan->review);
        planner_release(plan);
        slots_release(plan);
        forms_release(plan);
        for (int index = 0; index < plan->link_count; index++)
            conv_filter_destroy(plan->links[index].filter);
        free(plan);
    }
}

int64_t link_start(const conv_plan *plan, int index, int axis) {
    const conv_filter *filter = plan->links[index].filter;
    if (plan->options.mode == CONV_MODE_SAME)
        return 0;
    return filter->anchor[axis] -
           (plan->options.mode == CONV_MODE_FULL ? filter->size[axis] - 1 : 0);
}

int64_t link_growth(const conv_plan *plan, int index, int axis) {
    int64_t halo = plan->links[index].filter->size[axis] - 1;
    return plan->options.mode == CONV_MODE_SAME   ? 0
           : plan->options.mode == CONV_MODE_FULL ? halo
                                                  : -halo;
}

conv_status plan_resize(const conv_plan *plan, int64_t extent[FILTER_AXES], conv_error *error) {
    static const char *const sides[] = {"wide", "high", "deep"};
    const conv_plan_options *options = &plan->options;
    if (options->region_width && (options->region_x + options->region_width > extent[AXIS_X] ||
                                  options->region_y + options->region_height > extent[AXIS_Y]))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the region %" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64
                    " reaches outside the %" PRId64 "x%" PRId64 " image",
                    options->region_x, options->region_y, options->region_width,
                    options->region_height, extent[AXIS_X], extent[AXIS_Y]);
    for (int index = 0; index < plan->link_count; index++)
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            if (extent[axis] + link_growth(plan, index, axis) < 1)
                return FAIL(error, CONV_ERROR_ARGUMENT,
                            "the mode valid leaves nothing: the filter is %d %s, larger than the "
                            "image's %" PRId64 "; use the mode same",
                            plan->links[index].filter->size[axis], sides[axis], extent[axis]);
            extent[axis] += link_growth(plan, index, axis);
        }
    return CONV_OK;
}

bool plan_has_depth(const conv_plan *plan) {
    for (int index = 0; index < plan->link_count; index++)
        if (plan->links[index].filter->size[AXIS_Z] > 1)
            return true;
    return false;
}

conv_status conv_plan_output(const conv_plan *plan, conv_array *shape, int64_t origin[3],
                             conv_error *error) {
    if (!plan || !shape)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_output: an argument is NULL");
    int64_t extent[] = {shape->width, shape->height, shape->depth};
    TRY(plan_resize(plan, extent, error));
    shape->width = extent[AXIS_X];
    shape->height = extent[AXIS_Y];
    shape->depth = extent[AXIS_Z];
    for (int axis = 0; origin && axis < FILTER_AXES; axis++) {
        origin[axis] = 0;
        for (int index = 0; index < plan->link_count; index++)
            origin[axis] += link_start(plan, index, axis);
    }
    return CONV_OK;
}
