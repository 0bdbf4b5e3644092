/* conv apply */
#include <math.h>
#include <stdlib.h>

#include "cli/apply/batch.h"
#include "cli/apply/plans.h"
#include "cli/apply/weights.h"
#include "cli/commands.h"
#include "cli/messages.h"

/* Weights that add up to within this of 1 are a blur's, such as nine of 0.111. */
#define BLUR_MARGIN 0.002

/* The rounding of float32 weights moves their sum by less than this. */
#define ROUNDING_MARGIN 1e-6

/* ---- What the filters do to numbers ---- */

static bool is_near_one(double gain) {
    return fabs(gain - 1) <= BLUR_MARGIN;
}

static void sum_chain(recipe *steps) {
    steps->sum = 1;
    steps->is_formula = steps->changes_unit = steps->formula.text;
    steps->is_positive = !steps->is_formula;
    for (int i = 0; i < steps->chain.count; i++) {
        const conv_filter_info *info = &steps->chain.infos[i];
        steps->sum *= steps->options.normalize ? 1 : info->sum;
        steps->is_positive &= info->is_positive;
        steps->is_magnitude |= info->is_magnitude;
        steps->sums_to_zero |= info->sums_to_zero;
        steps->is_formula |= info->is_formula;
        steps->changes_unit |= info->is_formula && !is_near_one(info->sum);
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
    bool is_linear = !is_rectified && !options->linear && !steps->is_formula;
    bool is_blur = steps->is_positive && (is_near_one(steps->sum) || is_near_one(gain));
    return (operation_response){
        /* Around a region lie the input's own values. */
        .gain = is_one || options->region_count ? 1
                : is_zero                       ? 0
                                                : gain,
        .follows_offsets = is_linear && options->border != CONV_BORDER_CONSTANT &&
                           options->bias == 0 && (is_one || (is_zero && !options->region_count)),
        .is_rectified = is_rectified,
        .changes_unit = steps->changes_unit,
        .propagates_noise = is_linear && steps->chain.count == 1,
        .renormalises = is_blur && options->missing != CONV_MISSING_SPREAD};
}

static bool is_gaussian(const operation *self, double covariance[3]) {
    const recipe *steps = self->subject;
    if (!is_near_one(self->response.gain) || self->response.is_rectified || !self->encodes ||
        steps->is_formula)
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
    if (steps->changes_unit)
        op->clamping.advice = "--scale and --bias move the results into it";
    else if (finds_edges && (op->response.is_rectified || asked->bias > 0))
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
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        grid.growth[axis] = sign * (int64_t)(size[axis] - 1);
        grid.step[axis] = max64(options->step[axis], 1);
    }
    return grid;
}

/* ---- The operation ---- */

static conv_status load_chain(const settings *request, const conv_spacing *spacing, recipe *steps,
                              operation *op, conv_error *error) {
    filter_options loading = {.memory = chain_memory(request), .spacing = spacing};
    conv_status status = chain_load(&request->filters, loading, &steps->chain, error);
    if (status != CONV_OK && formula_was_meant(request->filters.names[steps->chain.count]))
        return FAIL(error, CONV_ERROR_ARGUMENT, "-f takes a filter; give a formula as -e %s",
                    shell_word(request->filters.names[steps->chain.count]).text);
    TRY(status);
    op->remarks = steps->chain.remarks;
    memcpy(op->size, steps->chain.size, sizeof op->size);
    op->results = 1;
    for (int i = 0; i < steps->chain.count; i++)
        op->results = (int)min64(op->results * max64(steps->chain.infos[i].results, 1), INT16_MAX);
    return CONV_OK;
}

static conv_status load_formula(const settings *request, const conv_spacing *spacing, recipe *steps,
                                operation *op, conv_error *error) {
    const bound_formula *formula = &steps->formula;
    conv_status status = formula_load(request, spacing, &steps->formula, error);
    op->side_inputs = formula->files;
    op->side_input_count = formula->file_count;
    op->gives_means = formula->info.is_mean;
    op->remarks = formula->remarks;
    memcpy(op->size, formula->size, sizeof op->size);
    op->results = formula->info.results;
    return status;
}

static conv_status make_operation(const settings *request, const conv_spacing *spacing,
                                  operation *op, conv_error *error) {
    recipe *steps = calloc(1, sizeof *steps);
    if (!steps)
        return OUT_OF_MEMORY(error);
    *op = plans_operation(steps);
    TRY((request->formula ? load_formula : load_chain)(request, spacing, steps, op, error));
    steps->options = request->plan;
    steps->options.verify = request->verify ? CONV_VERIFY_ALL : CONV_VERIFY_NONE;
    sum_chain(steps);
    op->rereads = request->plan.border == CONV_BORDER_WRAP;
    op->is_gaussian = is_gaussian;
    op->grid = grid_of(&request->plan, op->size);
    op->prefers_floats = (steps->is_magnitude || steps->sums_to_zero) && request->plan.bias == 0;
    separate_encoding(steps, op);
    op->response = describe_response(steps);
    advise_on_clamping(steps, &request->plan, op);
    return CONV_OK;
}

conv_status command_apply(const settings *request, conv_error *error) {
    TRY(formula_check_options(request, error));
    TRY(batch_check(request, "apply", "a filter (-f) or a formula (-e)",
                    "conv apply -f gaussian:2 photo.jpg -o soft.jpg", error));
    return batch_run(request, make_operation, error);
}
