/* Written to be read: docs/arithmetic.md says the same in words. */
#include "serial/definition.h"

#include <float.h>

#include "base/numbers.h"
#include "filter/analysis.h"
#include "serial/neighbourhood.h"

/* ---- The filter's result ---- */

typedef struct outcome {
    double value;
    double magnitude;  /* the SUM|w| of the bounds */
    double least_kept; /* of a mean: the share of its blur's weight that was valid and not clear */
} outcome;

static outcome plain_sum(const rules *how, const member_facts *facts, const neighbourhood *found) {
    long double total = 0;
    for (int t = 0; t < how->parts; t++)
        total =
            how->given->filter->magnitude ? hypotl(total, found->sums[t]) : total + found->sums[t];
    return (outcome){(double)total, facts->magnitude, 1};
}

/* Each blur is its weights' sum times the mean of what it met. One that met nothing takes another's
 * mean. If none met anything, `least_kept` is infinite. */
static outcome sum_of_means(const rules *how, const member_facts *facts,
                            const neighbourhood *found) {
    bool each_part_is_a_blur = how->given->filter->terms_are_blurs;
    int blurs = each_part_is_a_blur ? how->parts : 1;
    long double sums[CONV_MAX_TERMS] = {0}, shares[CONV_MAX_TERMS] = {0}, spare = 0, total = 0;
    double gains[CONV_MAX_TERMS] = {0}, least_kept = INFINITY;
    for (int t = 0; t < how->parts; t++) {
        sums[t % blurs] += found->sums[t];
        shares[t % blurs] += found->shares[t];
        gains[t % blurs] += facts->part_sums[t];
    }
    for (int b = 0; b < blurs; b++)
        if (shares[b] != 0) {
            spare = sums[b] / shares[b];
            least_kept = fmin(least_kept, isfinite(shares[b]) ? (double)shares[b] / gains[b] : 1);
        }
    for (int b = 0; b < blurs; b++)
        total += gains[b] * (shares[b] != 0 ? sums[b] / shares[b] : spare);
    return (outcome){(double)total, facts->parts_magnitude, least_kept};
}

static long double total_of(const rules *how, const long double *parts) {
    long double total = 0;
    for (int t = 0; t < how->parts; t++)
        total += parts[t];
    return total;
}

/* The mean under weights of both signs. Its error grows as the valid weight shrinks, and within
 * that weight's own error of the limit, the sample may be missing or not. */
static outcome signed_mean(const rules *how, const member_facts *facts,
                           const neighbourhood *found) {
    const double weight = (double)total_of(how, found->shares);
    const double kept = fabs(weight) / how->members->parts_magnitude;
    const double doubt = 2 * (how->given->precise ? PRECISE_ERROR_BOUND : ERROR_BOUND);
    if (kept < LEAST_VALID_WEIGHT - doubt)
        return (outcome){NAN, 0, INFINITY};
    double mean = (double)total_of(how, found->sums) / weight;
    return (outcome){facts->sum * mean, fabs(facts->sum) * (1 + 1 / kept) / kept,
                     kept > LEAST_VALID_WEIGHT + doubt ? kept : 0};
}

static outcome with_clear_filled_in(const rules *how, const int64_t place[AXES],
                                    const member_facts *facts, const neighbourhood *found) {
    const double opaque = type_full_scale(how->given->in.type);
    long double seen = total_of(how, found->sums) / opaque;
    long double hidden = facts->sum - total_of(how, found->shares) / opaque;
    return (outcome){(double)(seen + sample_under(how, place) * hidden),
                     facts->parts_magnitude * fmax(1, how->alphas.largest / opaque), 1};
}

static outcome filter_result(const rules *how, const int64_t place[AXES], const member_facts *facts,
                             const neighbourhood *found) {
    bool weighed = is_weighed(how, place[AXIS_CHANNEL]);
    if (!weighed && !how->skips_missing)
        return plain_sum(how, facts, found);
    if (how->fills_in_clear)
        return with_clear_filled_in(how, place, facts, found);
    bool is_signed = !how->is_blur && !how->given->filter->terms_are_blurs;
    outcome result = is_signed ? signed_mean(how, facts, found) : sum_of_means(how, facts, found);
    if (how->skips_missing) {
        bool is_hole = isnan(sample_under(how, place)), met_nothing = isinf(result.least_kept);
        /* A valid pixel whose taps are all clear is 0. */
        if (is_hole ? met_nothing || how->given->missing != CONV_MISSING_FILL
                    : met_nothing && !weighed)
            result.value = NAN;
    }
    return result;
}

/* ---- The bounds ---- */

static double rounding_step(const stage *given) {
    return given->precise ? DBL_EPSILON : FLT_EPSILON;
}

double error_share(const stage *given) {
    enum { LARGEST_BOUNDED_SIDE = 127 }; /* past this, the bound grows with the filter's side */
    const int *size = given->filter->size;
    const double side = (double)max64(max64(size[AXIS_X], size[AXIS_Y]), size[AXIS_Z]);
    return (given->precise ? PRECISE_ERROR_BOUND : ERROR_BOUND) *
           fmax(1, side / LARGEST_BOUNDED_SIDE);
}

static bool must_be_exact(const rules *how, const member_facts *facts) {
    int exponent;
    return how->is_whole && how->colours.whole && how->algorithm != CONV_ALGORITHM_FFT &&
           !how->given->filter->magnitude && !how->weighs_by_alpha && !how->skips_missing &&
           facts->parts_magnitude * how->colours.largest <= 2 / rounding_step(how->given) &&
           fabs(frexp(facts->scale, &exponent)) == 0.5;
}

/* How far the result may be off, before the scale. */
static double error_bound(const rules *how, const sample_facts *everywhere,
                          const neighbourhood *found, const outcome *result, double scale) {
    const stage *given = how->given;
    double bound = error_share(given) * everywhere->largest;
    if (!given->is_rough && (type_is_float(given->in.type) || type_is_wide(given->in.type)))
        bound = fmin(bound, LOCAL_ERROR_BOUND * found->largest);
    /* Any product may lose what is under the smallest normal number. */
    double underflow = (given->precise ? DBL_MIN : FLT_MIN) * (double)filter_volume(given->filter) *
                       (1 + result->magnitude + found->largest) / fmin(result->least_kept, 1);
    return bound * result->magnitude + underflow * fmax(1, 1 / fmax(fabs(scale), DBL_MIN));
}

/* A fast sum may add the samples before it weighs them, or scale them first. */
static bool leaves_the_range(const rules *how, const member_facts *facts,
                             const neighbourhood *found, const outcome *result) {
    double taps = (double)filter_volume(how->given->filter);
    double growth = fmax(taps, facts->parts_magnitude) * fmax(1, fabs(facts->scale));
    double reach = fmax(found->largest, 1) * fmax(found->largest_share, 1) * growth;
    return reach > (how->given->precise ? DBL_MAX : FLT_MAX) ||
           result->least_kept < taps * (how->given->precise ? DBL_MIN : FLT_MIN);
}

/* ---- From the result to a sample ---- */

static void multiply(expectation *sample, double factor) {
    double low = factor * sample->low, high = factor * sample->high;
    *sample = (expectation){sample->kind, factor * sample->value, fmin(low, high), fmax(low, high)};
}

static void allow_rounding(expectation *sample, double share) {
    sample->low -= share * fabs(sample->low);
    sample->high += share * fabs(sample->high);
}

static void finish_colour(const stage *given, double scale, expectation *sample) {
    multiply(sample, scale);
    if (given->absolute)
        *sample = (expectation){sample->kind, fabs(sample->value),
                                fmax(0, fmax(sample->low, -sample->high)),
                                fmax(-sample->low, sample->high)};
    double bias = held(given, given->bias), unbiased = sample->value;
    sample->value += bias;
    sample->low += bias;
    sample->high += bias;
    /* An exact result that the arithmetic can hold has one right rounding. */
    if (sample->low != sample->high || held(given, sample->value) - bias != unbiased)
        allow_rounding(sample, rounding_step(given));
    double white = given->out.white;
    if (white == 0)
        return;
    *sample =
        (expectation){sample->kind, srgb_from_light(sample->value, white),
                      srgb_from_light(sample->low, white), srgb_from_light(sample->high, white)};
    allow_rounding(sample, CURVE_STEPS * rounding_step(given));
}

/* `sum` is that of the weights that made it. */
static void finish_alpha(const stage *given, double sum, expectation *sample) {
    multiply(sample, type_full_scale(given->out.type) / type_full_scale(given->in.type) / sum);
    allow_rounding(sample, 2 * rounding_step(given));
}

expectation definition_at(const rules *how, const int64_t place[AXES], int64_t member) {
    const stage *given = how->given;
    const member_facts *facts = &how->members[member];
    bool is_alpha = place[AXIS_CHANNEL] == how->alpha_channel;
    if (is_alpha && !how->is_blur) {
        double alpha = sample_under(how, place);
        expectation kept = {WITHIN_BOUNDS, alpha, alpha, alpha};
        finish_alpha(given, 1, &kept);
        return kept;
    }
    neighbourhood found = neighbourhood_at(how, place, member);
    outcome result = filter_result(how, place, facts, &found);
    double bound = !is_alpha && must_be_exact(how, facts)
                       ? 0
                       : error_bound(how, is_alpha ? &how->alphas : &how->colours, &found, &result,
                                     is_alpha ? 1 : facts->scale);
    expectation sample = {WITHIN_BOUNDS, result.value, result.value - bound, result.value + bound};
    if (given->filter->magnitude || (how->is_positive && !found.has_negative))
        sample.low = fmax(sample.low, 0);

    bool may_be_in_terms = how->parts > 1 || found.may_spread || how->fills_in_clear ||
                           how->algorithm == CONV_ALGORITHM_SEPARABLE;
    if (found.is_undefined || (found.may_spread && isfinite(result.value)) ||
        leaves_the_range(how, facts, &found, &result))
        sample.kind = UNDEFINED;
    else if (may_be_in_terms && found.has_infinity && !isfinite(result.value))
        sample.kind = NOT_FINITE;
    if (is_alpha)
        finish_alpha(given, facts->sum, &sample);
    else
        finish_colour(given, facts->scale, &sample);
    return sample;
}
