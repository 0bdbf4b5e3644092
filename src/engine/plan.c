/* Making and destroying plans. */
#include "engine/plan.h"

#include <float.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/chain.h"
#include "engine/formula_graph.h"
#include "engine/kernel_cache.h"
#include "engine/plan_options.h"
#include "engine/planner.h"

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

/* `scale` follows the filter. */
static conv_status take_filter(conv_plan *plan, conv_filter *filter, double scale,
                               filter_traits *traits, conv_error *error) {
    const conv_plan_options *options = &plan->options;
    if (options->normalize)
        TRY(normalize(filter, scale, error));
    *traits = traits_of(filter, scale, options->normalize, options->reproducible);
    plan->can_skip_missing |= traits->keeps_level || filter->terms_are_blurs;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        plan->along[axis].is_filtered |= filter->size[axis] > 1;
    if (filter->weights)
        plan->bytes +=
            max64(BYTES_PER_WEIGHT * filter_volume(filter) * filter->members - UNCOUNTED_BYTES, 0);
    return CONV_OK;
}

static conv_status add_link(conv_plan *plan, const conv_filter *filter, bool is_last,
                            conv_error *error) {
    const conv_plan_options *options = &plan->options;
    const int anchor[] = {options->anchor_x, options->anchor_y, options->anchor_z};
    chain_link *link = &plan->links[plan->link_count];
    TRY(filter_orient(filter, anchor, options->flip, &link->filter, error));
    plan->link_count++;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        plan->along[axis].start += mode_start(options->mode, link->filter, axis);
        plan->along[axis].growth += mode_growth(options->mode, link->filter, axis);
    }
    if (options->learned_filters >> (plan->link_count - 1) & 1) {
        if (options->verify != CONV_VERIFY_NONE || options->region_count > 0)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "weights that learn cannot go with verification or regions");
        plan->weight_inputs |= UINT32_C(1) << plan->input_count++;
    }
    return take_filter(plan, link->filter, is_last ? options->scale : 1, &link->traits, error);
}

static conv_status check_missing(const conv_plan *plan, conv_error *error) {
    conv_missing rule = plan->options.missing;
    if (rule == CONV_MISSING_AUTO || rule == CONV_MISSING_SPREAD || plan->can_skip_missing)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "only a blur can %s missing data, or another filter whose weights sum to 1; %s"
                "let missing data spread",
                rule == CONV_MISSING_KEEP ? "keep" : "fill",
                fabs(plan->links->traits.sum) > FLT_EPSILON * plan->links->traits.absolute_sum &&
                        !plan->links->filter->magnitude
                    ? "normalize this one, or "
                    : "");
}

conv_status plan_create_graph(conv_context *context, graph_builder *build, const void *subject,
                              const conv_plan_options *options, conv_plan **plan,
                              conv_error *error) {
    conv_plan *made = *plan = calloc(1, sizeof *made);
    if (!made)
        return OUT_OF_MEMORY(error);
    made->context = context;
    made->options = *options;
    made->build = build;
    made->subject = subject;
    made->input_count = made->result_count = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        made->options.step[axis] = max64(options->step[axis], 1);
    /* The serial back end is there to give the reference's own bytes. */
    if (context->named && context->named->backend == backend_at(SERIAL_BACKEND))
        made->options.reproducible |= options->algorithm <= CONV_ALGORITHM_DIRECT;
    if (options->mode == CONV_MODE_VALID) {
        made->options.border = CONV_BORDER_EDGE;
        made->options.border_value = 0;
    }
    return plan_options_copy_regions(&made->options, error);
}

static conv_status create_chain(conv_context *context, const conv_filter *const *filters, int count,
                                const conv_plan_options *options, conv_plan **plan,
                                conv_error *error) {
    TRY(plan_create_graph(context, chain_build, NULL, options, plan, error));
    for (int index = 0; index < count; index++)
        TRY(add_link(*plan, filters[index], index == count - 1, error));
    return check_missing(*plan, error);
}

conv_status plan_create_identity(conv_context *context, conv_plan_options options, conv_plan **plan,
                                 conv_error *error) {
    const conv_filter identity = {.size = {1, 1, 1}, .members = 1, .weights = &(double){1}};
    options.missing = CONV_MISSING_SPREAD;
    return create_chain(context, &(const conv_filter *){&identity}, 1, &options, plan, error);
}

static conv_status add_outside(conv_plan *plan, conv_error *error) {
    conv_plan_options options = conv_plan_defaults();
    options.verify = plan->options.verify;
    options.reproducible = plan->options.reproducible;
    return plan_create_identity(plan->context, options, &plan->outside, error);
}

/* Ends the making of a caller's plan. */
static conv_status hand_over(conv_plan **plan, conv_status status, conv_error *error) {
    if (status == CONV_OK && (*plan)->options.region_count > 0)
        status = add_outside(*plan, error);
    if (status != CONV_OK) {
        conv_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}

/* ---- Formulas ---- */

static conv_status check_formula_options(const conv_plan *plan, conv_error *error) {
    const conv_plan_options *options = &plan->options;
    if (options->mode == CONV_MODE_FULL)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a formula takes the mode same or valid, not full");
    if (options->region_count > 0 && (plan->result_count > 1 || plan->is_mean))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a region keeps the pixels around it, so its formula gives one image");
    if (options->learned_filters)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a named formula cannot go with weights that learn");
    return plan->formula->filter_count > 0 ? check_missing(plan, error) : CONV_OK;
}

/* Under the mode valid, a formula loses all that any part of it reaches. */
static conv_status take_formula(conv_plan *plan, conv_error *error) {
    const formula *formula = plan->formula;
    const bool flips = plan->options.flip;
    plan->input_count = formula->input_count;
    plan->result_count = formula->result_count;
    plan->is_mean = formula->is_mean;
    plan->needs_doubles = formula->needs_doubles;
    for (int k = 0; k < formula->input_count; k++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            if (formula->sides[k][axis] != 0) {
                plan->along[axis].is_filtered = true;
                plan->weight_inputs |= UINT32_C(1) << k;
            }
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        if (plan->options.mode == CONV_MODE_VALID) {
            plan->along[axis].start = (flips ? formula->after : formula->before)[axis];
            plan->along[axis].growth = -(formula->before[axis] + formula->after[axis]);
        }
    }
    if (!(plan->formula_traits = calloc((size_t)formula->filter_count + 1, sizeof(filter_traits))))
        return OUT_OF_MEMORY(error);
    for (int index = 0; index < formula->filter_count; index++) {
        conv_filter **filter = &formula->filters[index], *flipped;
        if (flips) {
            TRY(filter_orient(*filter, (*filter)->anchor, true, &flipped, error));
            conv_filter_destroy(*filter);
            *filter = flipped;
        }
        TRY(take_filter(plan, *filter, 1, &plan->formula_traits[index], error));
    }
    return check_formula_options(plan, error);
}

conv_status conv_plan_create_formula(conv_context *context, const char *text,
                                     const conv_binding *bindings, int count,
                                     const conv_spacing *spacing, const conv_plan_options *given,
                                     conv_plan **plan, conv_error *error) {
    if (plan)
        *plan = NULL;
    if (!context || !text || !bindings || !plan)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_create_formula: an argument is NULL");
    conv_plan_options options;
    TRY(plan_options_take(given, NULL, 0, &options, error));
    conv_status status = plan_create_graph(context, formula_build, NULL, &options, plan, error);
    if (status == CONV_OK)
        status = formula_parse(text, bindings, count, spacing, context->memory + UNCOUNTED_BYTES,
                               &(*plan)->formula, error);
    return hand_over(plan, status == CONV_OK ? take_formula(*plan, error) : status, error);
}

/* ---- Chains ---- */

/* A chain that has a named formula in it is one formula. */
conv_status conv_plan_create_chain(conv_context *context, const conv_filter *const *filters,
                                   int count, const conv_plan_options *given, conv_plan **plan,
                                   conv_error *error) {
    if (plan)
        *plan = NULL;
    if (count < 1 || count > CONV_MAX_CHAIN)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a chain has from 1 to %d filters, not %d",
                    CONV_MAX_CHAIN, count);
    bool has_formula = false;
    for (int index = 0; index < count; index++) {
        if (!context || !filters || !filters[index] || !plan)
            return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_create: an argument is NULL");
        has_formula |= filters[index]->formula != NULL;
    }
    conv_plan_options options;
    TRY(plan_options_take(given, has_formula ? NULL : filters, count, &options, error));
    if (!has_formula)
        return hand_over(plan, create_chain(context, filters, count, &options, plan, error), error);
    conv_status status = plan_create_graph(context, formula_build, NULL, &options, plan, error);
    if (status == CONV_OK)
        status = formula_from_chain(filters, count, &(*plan)->formula, error);
    return hand_over(plan, status == CONV_OK ? take_formula(*plan, error) : status, error);
}

conv_status conv_plan_create(conv_context *context, const conv_filter *filter,
                             const conv_plan_options *options, conv_plan **plan,
                             conv_error *error) {
    return conv_plan_create_chain(context, &filter, 1, options, plan, error);
}

void conv_plan_destroy(conv_plan *plan) {
    for (conv_plan *next; plan; plan = next) {
        next = plan->outside ? plan->outside : plan->borderless;
        background_task_wait(&plan->review);
        planner_release(plan);
        kernel_cache_release(plan);
        weights_release(&plan->weights);
        formula_destroy(plan->formula);
        free(plan->formula_traits);
        free((void *)plan->options.regions);
        for (int index = 0; index < plan->link_count; index++)
            conv_filter_destroy(plan->links[index].filter);
        free(plan);
    }
}
