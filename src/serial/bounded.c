#include "serial/bounded.h"

#include <float.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/analysis.h"
#include "formula/formula.h"
#include "serial/definition.h"

#define ANYTHING ((bounded){0, INFINITY})

enum { ELEMENTARY_UNITS = 8 };

/* ---- Arithmetic ---- */

bounded bounded_rounding(bounded exact, double units, bool is_precise) {
    if (isinf(exact.error) || fabs(exact.value) + exact.error > (is_precise ? DBL_MAX : FLT_MAX))
        return ANYTHING;
    if (isnan(exact.value))
        return (bounded){NAN, 0};
    const double unit =
        (is_precise ? DBL_EPSILON : FLT_EPSILON) * (fabs(exact.value) + exact.error);
    return (bounded){exact.value, exact.error + units * (unit + (is_precise ? DBL_MIN : FLT_MIN))};
}

static bool may_be_zero(bounded tested) {
    return tested.error > 0 && fabs(tested.value) <= tested.error;
}

/* For an operation that only rises or only falls with each argument. */
static double error_at_corners(int operation, const bounded args[3], double value) {
    double error = 0;
    for (int corner = 0; corner < 4 && args[0].error + args[1].error > 0; corner++) {
        const double found =
            operation_value(operation, args[0].value + (corner & 1 ? 1 : -1) * args[0].error,
                            args[1].value + (corner & 2 ? 1 : -1) * args[1].error, 0);
        if (isnan(found) != isnan(value))
            return INFINITY;
        error = fmax(error, fabs(found - value));
    }
    return error;
}

static double carried_error(int operation, const bounded args[3], double value) {
    switch (operation) {
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_ABSOLUTE:
    case OP_HYPOT:
    case OP_SIN:
    case OP_COS:
        return args[0].error + args[1].error + args[2].error;
    case OP_EQUAL:
        return may_be_zero((bounded){args[0].value - args[1].value, args[0].error + args[1].error});
    case OP_ATAN2:
        return may_be_zero(args[0]) && args[1].value <= args[1].error
                   ? 2 * M_PI
                   : error_at_corners(operation, args, value);
    case OP_DIVIDE:
    case OP_POWER:
        return may_be_zero(args[operation == OP_DIVIDE]) ||
                       (operation == OP_POWER && args[0].value < 0 && args[1].error > 0)
                   ? INFINITY
                   : error_at_corners(operation, args, value);
    default:
        return error_at_corners(operation, args, value);
    }
}

static bounded choose(const bounded args[3]) {
    const bounded chosen = args[args[0].value != 0 ? 1 : 2];
    if (!may_be_zero(args[0]))
        return chosen;
    const double apart = fabs(args[1].value - args[2].value) + args[1].error + args[2].error;
    return isfinite(apart) ? (bounded){chosen.value, apart} : ANYTHING;
}

bounded bounded_operation(int operation, const bounded args[3], bool is_precise) {
    if (operation == OP_SELECT && !isinf(args[0].error))
        return choose(args);
    if (isinf(args[0].error + args[1].error + args[2].error))
        return ANYTHING;
    bounded found = {operation_value(operation, args[0].value, args[1].value, args[2].value), 0};
    found.error = carried_error(operation, args, found.value);
    switch (operation) {
    case OP_ABSOLUTE:
    case OP_LEAST:
    case OP_GREATEST:
    case OP_GREATER:
    case OP_AT_LEAST:
    case OP_EQUAL:
        return bounded_rounding(found, 0, is_precise);
    case OP_SIN:
    case OP_COS:
        found.error += bounded_rounding((bounded){args[0].value, 0}, 1, is_precise).error;
        return bounded_rounding(found, ELEMENTARY_UNITS, is_precise);
    case OP_POWER:
        return bounded_rounding(
            found, ELEMENTARY_UNITS * (1 + fabs(log(fabs(found.value) + DBL_MIN))), is_precise);
    case OP_EXP:
    case OP_LOG:
    case OP_ATAN2:
    case OP_HYPOT:
        return bounded_rounding(found, ELEMENTARY_UNITS, is_precise);
    default:
        return bounded_rounding(found, 1, is_precise);
    }
}

/* ---- Boxes ---- */

conv_status bounded_box_allocate(bounded_box *made, conv_error *error) {
    made->samples = calloc((size_t)bounded_box_count(made), sizeof(bounded));
    return made->samples ? CONV_OK : OUT_OF_MEMORY(error);
}

void bounded_box_place(const bounded_box *part, int64_t index, int64_t place[FILTER_AXES]) {
    for (int axis = 0; axis < FILTER_AXES; index /= part->along[axis++].count)
        place[axis] = part->along[axis].first + index % part->along[axis].count;
}

bounded *bounded_box_at(const bounded_box *part, const int64_t place[FILTER_AXES]) {
    int64_t index = 0;
    for (int axis = FILTER_AXES - 1; axis >= 0; axis--)
        index = index * part->along[axis].count + place[axis] - part->along[axis].first;
    return &part->samples[index];
}

/* ---- Filters ---- */

/* `weights` are `size` large, with no anchor. A weight of 0 is no tap, but a NaN under one in the
 * middle of a line may still spread, since a derivative is taken on differences. */
static bounded weighted_sum(const bounded_box *in, const bounded *first, const double *weights,
                            const int size[FILTER_AXES], bool is_line) {
    const int64_t width = in->along[AXIS_X].count, page = width * in->along[AXIS_Y].count;
    bounded sum = {0};
    bool may_spread = false;
    for (int z = 0; z < size[AXIS_Z]; z++)
        for (int y = 0; y < size[AXIS_Y]; y++)
            for (int x = 0; x < size[AXIS_X]; x++, weights++) {
                const bounded sample = first[z * page + y * width + x];
                if (*weights != 0)
                    sum = (bounded){sum.value + *weights * sample.value,
                                    sum.error + fabs(*weights) * sample.error};
                else
                    may_spread |= is_line && !isfinite(sample.value + sample.error);
            }
    return may_spread && !isnan(sum.value) ? ANYTHING : sum;
}

/* Gives `out` the sums at every place where all the weights lie in `in`. */
static conv_status sum_inside(const bounded_box *in, const double *weights,
                              const int size[FILTER_AXES], bool is_line, bounded_box *out,
                              conv_error *error) {
    for (int axis = 0; axis < FILTER_AXES; axis++)
        out->along[axis] = (span){in->along[axis].first, in->along[axis].count - size[axis] + 1};
    TRY(bounded_box_allocate(out, error));
    for (int64_t index = 0; index < bounded_box_count(out); index++) {
        int64_t place[FILTER_AXES];
        bounded_box_place(out, index, place);
        out->samples[index] = weighted_sum(in, bounded_box_at(in, place), weights, size, is_line);
    }
    return CONV_OK;
}

/* The same for a filter's weights, or else for its term `t` without the gain. */
static conv_status sum_part(const bounded_box *in, const conv_filter *filter, int t,
                            bounded_box *out, conv_error *error) {
    if (filter->weights)
        return sum_inside(in, filter->weights, filter->size, false, out, error);
    *out = *in;
    conv_status status = CONV_OK;
    for (int axis = 0; axis < FILTER_AXES && status == CONV_OK; axis++) {
        int size[FILTER_AXES] = {1, 1, 1};
        size[axis] = filter->size[axis];
        const bounded_box before = *out;
        status = sum_inside(&before, filter->terms[t].lines[axis], size, true, out, error);
        if (axis > 0)
            free(before.samples);
    }
    return status;
}

/* Each part's sums of the samples; and where those are weighed, of each valid one's alpha, or 1. */
typedef struct part_sums {
    int count;
    double gains[CONV_MAX_TERMS], totals[CONV_MAX_TERMS]; /* the second are the sums of weights */
    bounded_box samples[CONV_MAX_TERMS], shares[CONV_MAX_TERMS];
    double slack; /* the sums' own error for each unit of SUM|w| */
    double largest, magnitude;
} part_sums;

static bounded plain_sum(const conv_filter *filter, const part_sums *parts, int64_t index) {
    bounded total = {0, parts->slack * parts->largest * parts->magnitude};
    for (int t = 0; t < parts->count; t++) {
        const bounded sum = parts->samples[t].samples[index];
        const double value = parts->gains[t] * sum.value;
        total.value = filter->magnitude ? hypot(total.value, value) : total.value + value;
        total.error += fabs(parts->gains[t]) * sum.error;
    }
    return total;
}

/* Of the parts from `first` to `end` together, times the sum of their weights. */
static bounded mean_of(const conv_filter *filter, const part_sums *parts, int first, int end,
                       int64_t index) {
    bounded sum = {0};
    double share = 0, total = 0;
    for (int t = first; t < end; t++) {
        sum.value += parts->gains[t] * parts->samples[t].samples[index].value;
        sum.error += fabs(parts->gains[t]) * parts->samples[t].samples[index].error;
        share += parts->gains[t] * parts->shares[t].samples[index].value;
        total += parts->totals[t];
    }
    const bool is_blur = filter->terms_are_blurs || filter_is_positive(filter);
    const double kept = is_blur ? share != 0 : fabs(share) / parts->magnitude;
    if (isinf(sum.error) || (!is_blur && fabs(kept - LEAST_VALID_WEIGHT) < 2 * parts->slack))
        return ANYTHING;
    if (kept < LEAST_VALID_WEIGHT)
        return (bounded){NAN, 0};
    const double own_error = parts->slack * parts->largest * (1 + 1 / kept) / kept;
    return (bounded){total * sum.value / share,
                     fabs(total) * (sum.error / fabs(share) + own_error)};
}

/* A blur that met nothing takes another's mean, which is not judged. */
static bounded sum_of_means(const conv_filter *filter, const part_sums *parts, int64_t index) {
    const int together = filter->terms_are_blurs ? 1 : parts->count;
    bounded total = {0};
    bool met_any = false;
    for (int t = 0; t < parts->count; t += together) {
        const bounded mean = mean_of(filter, parts, t, t + together, index);
        met_any |= !isnan(mean.value);
        total = (bounded){total.value + mean.value, total.error + mean.error};
    }
    return met_any && isnan(total.value) ? ANYTHING : total;
}

/* A blur whose taps are all clear is not judged. In any other filter, the pixel's own colour stands
 * in for what is hidden. */
static bounded visible_sum(const conv_filter *filter, const part_sums *parts, bounded own,
                           int64_t index) {
    if (filter->terms_are_blurs || filter_is_positive(filter)) {
        const bounded mean = sum_of_means(filter, parts, index);
        return isnan(mean.value) ? ANYTHING : mean;
    }
    const bounded seen = plain_sum(filter, parts, index);
    double hidden = 0;
    for (int t = 0; t < parts->count; t++)
        hidden += parts->totals[t] - parts->gains[t] * parts->shares[t].samples[index].value;
    return (bounded){seen.value + hidden * own.value, 2 * seen.error + fabs(hidden) * own.error};
}

static double part_total(const conv_filter *filter, int t) {
    conv_filter part = {.members = 1, .term_count = 1, .terms = {filter->terms[t]}};
    memcpy(part.size, filter->size, sizeof part.size);
    return filter_sum(filter->weights ? filter : &part, 0);
}

static conv_status sum_parts(const bounded_filter *how, const bounded_box *padded, part_sums *parts,
                             conv_error *error) {
    const conv_filter *filter = how->definition->filter;
    bounded_box valid = *padded, shares = *padded;
    valid.samples = shares.samples = NULL;
    conv_status status = CONV_OK;
    const bool weighs = how->skips_missing || how->alpha;
    if (weighs && (status = bounded_box_allocate(&valid, error)) == CONV_OK)
        status = bounded_box_allocate(&shares, error);
    for (int64_t index = 0; shares.samples && index < bounded_box_count(padded); index++)
        if (!how->skips_missing || !isnan(padded->samples[index].value)) {
            const bounded sample = padded->samples[index];
            const double share = how->alpha ? how->alpha->samples[index].value : 1;
            valid.samples[index] = (bounded){share * sample.value, fabs(share) * sample.error};
            shares.samples[index].value = share;
        }
    for (int t = 0; t < parts->count && status == CONV_OK; t++) {
        parts->gains[t] = filter->weights ? 1 : filter->terms[t].gain;
        parts->totals[t] = part_total(filter, t);
        status = sum_part(weighs ? &valid : padded, filter, t, &parts->samples[t], error);
        if (status == CONV_OK && weighs)
            status = sum_part(&shares, filter, t, &parts->shares[t], error);
    }
    free(valid.samples);
    free(shares.samples);
    return status;
}

/* As docs/arithmetic.md bounds a filter, with the largest sample that these outputs see. */
static part_sums begin_sums(const bounded_filter *how, const bounded_box *padded) {
    const conv_filter *filter = how->definition->filter;
    part_sums parts = {.count = filter->weights ? 1 : filter->term_count,
                       .slack = how->is_local ? LOCAL_ERROR_BOUND : error_share(how->definition),
                       .magnitude = filter_magnitude(filter, 0)};
    for (int64_t index = 0; index < bounded_box_count(padded); index++) {
        const double size = fabs(padded->samples[index].value) + padded->samples[index].error;
        parts.largest = isfinite(size) ? fmax(parts.largest, size) : parts.largest;
    }
    return parts;
}

conv_status bounded_correlate(const bounded_filter *how, const bounded_box *padded,
                              const bounded_box *out, conv_error *error) {
    const stage *given = how->definition;
    const conv_filter *filter = given->filter;
    part_sums parts = begin_sums(how, padded);
    const conv_status status = sum_parts(how, padded, &parts, error);
    const double scale = given->normalize ? 1 / filter_sum(filter, 0) : 1;
    for (int64_t index = 0; index < bounded_box_count(out) && status == CONV_OK; index++) {
        int64_t place[FILTER_AXES];
        bounded_box_place(out, index, place);
        const bounded under = *bounded_box_at(padded, place);
        bounded found =
            how->alpha ? visible_sum(filter, &parts, under, index)
                       : (how->skips_missing ? sum_of_means : plain_sum)(filter, &parts, index);
        if (how->skips_missing && given->missing != CONV_MISSING_FILL &&
            !isfinite(under.value + under.error))
            found = under;
        found = (bounded){scale * found.value, fabs(scale) * found.error};
        out->samples[index] = bounded_rounding(found, 4, given->precise);
    }
    for (int t = 0; t < parts.count; t++) {
        free(parts.samples[t].samples);
        free(parts.shares[t].samples);
    }
    return status;
}
