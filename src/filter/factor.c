/* By cross approximation: each term is the lines through the largest weight of what the earlier
 * terms leave. A filter of rank r equals its first r such terms. */
#include "filter/factor.h"

#include <float.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/analysis.h"
#include "filter/divisor.h"
#include "filter/terms.h"

/* A few dozen roundings of a float64. */
#define PRECISE_WEIGHT_ERROR_BUDGET 1e-14

/* A float32 pass is off by up to about 1e-6 of its term's magnitude. This many times that, and the
 * weights' budget, stay inside ERROR_BOUND. */
#define MOST_CANCELLATION 8

/* A tap of a term costs about twice one of a dense sum, which stores nothing in between. */
enum { TERM_TAP_COST = 2, MOST_BLOCKS = 27 };

typedef struct factoring {
    conv_filter *filter;
    bool precise;
    double magnitude;
    int64_t tap_count;
    bool must_be_exact, has_negative;
} factoring;

/* How the terms so far compare with the weights. */
typedef struct match {
    double error, largest_error;
    int worst[FILTER_AXES];
    bool same_taps, same_signs, close;
} match;

static double error_budget(bool precise) {
    return precise ? PRECISE_WEIGHT_ERROR_BUDGET : WEIGHT_ERROR_BUDGET;
}

static void compare_row(const conv_filter *filter, bool precise, int y, int z, match *result) {
    int width = filter->size[AXIS_X], count = filter->term_count;
    const double *weights = filter->weights + ((int64_t)z * filter->size[AXIS_Y] + y) * width;
    double factors[CONV_MAX_TERMS], budget = error_budget(precise);
    for (int t = 0; t < count; t++) {
        const term *part = &filter->terms[t];
        factors[t] = part->gain * part->lines[AXIS_Y][y] * part->lines[AXIS_Z][z];
    }
    match row = *result;
    for (int x = 0; x < width; x++) {
        double weight = as_held(weights[x], precise), sum = 0, size = 0;
        for (int t = 0; t < count; t++) {
            double value = factors[t] * filter->terms[t].lines[AXIS_X][x];
            sum += value;
            size += fabs(value);
        }
        double error = fabs(weight - sum);
        row.error += error;
        row.same_taps &= (weight != 0) == (size != 0);
        row.same_signs &= (weight > 0) == (sum > 0);
        row.close &= error <= budget * fabs(weight);
        if (error > row.largest_error) {
            row.largest_error = error;
            memcpy(row.worst, (int[]){x, y, z}, sizeof row.worst);
        }
    }
    *result = row;
}

/* Stops once the error passes `enough`. */
static match compare(const conv_filter *filter, bool precise, double enough) {
    match result = {.same_taps = true, .same_signs = true, .close = true};
    for (int z = 0; z < filter->size[AXIS_Z]; z++)
        for (int y = 0; y < filter->size[AXIS_Y] && result.error <= enough; y++)
            compare_row(filter, precise, y, z, &result);
    return result;
}

static double weight_at(const factoring *state, const int place[FILTER_AXES]) {
    const int *size = state->filter->size;
    int64_t row = (int64_t)place[AXIS_Z] * size[AXIS_Y] + place[AXIS_Y];
    return as_held(state->filter->weights[row * size[AXIS_X] + place[AXIS_X]], state->precise);
}

/* What the terms so far leave of a weight; 0 if that is only the weight's own rounding. */
static double remainder_at(const factoring *state, const int place[FILTER_AXES]) {
    double weight = weight_at(state, place);
    double sum = terms_weight(state->filter->terms, state->filter->term_count, place[AXIS_X],
                              place[AXIS_Y], place[AXIS_Z]);
    double rounding = 2 * (state->precise ? DBL_EPSILON : FLT_EPSILON) * fabs(weight);
    return fabs(weight - sum) <= rounding ? 0 : weight - sum;
}

/* Dividing by a common divisor keeps small ratios exact; by the peak, keeps sums in range. */
static void reduce_line(double *line, int side, double peak, bool must_be_exact) {
    double least = must_be_exact ? 1 : fabs(peak) / LARGEST_INTEGER, divisor = fabs(peak);
    for (int i = 0; i < side && divisor >= least; i++)
        divisor = common_divisor(divisor, line[i], least);
    divisor = divisor >= least ? copysign(divisor, peak) : peak;
    for (int i = 0; i < side; i++)
        line[i] /= divisor;
}

static void add_term(const factoring *state, const int pivot[FILTER_AXES]) {
    conv_filter *filter = state->filter;
    term *part = &filter->terms[filter->term_count];
    double peak = remainder_at(state, pivot), product_at_pivot = 1;
    for (int axis = 0; peak != 0 && axis < FILTER_AXES; axis++) {
        int place[FILTER_AXES] = {pivot[AXIS_X], pivot[AXIS_Y], pivot[AXIS_Z]};
        for (place[axis] = 0; place[axis] < filter->size[axis]; place[axis]++)
            part->lines[axis][place[axis]] = remainder_at(state, place);
        reduce_line(part->lines[axis], filter->size[axis], peak, state->must_be_exact);
        product_at_pivot *= part->lines[axis][pivot[axis]];
    }
    part->gain = peak / product_at_pivot;
    filter->term_count++;
}

/* Also finds the largest weight. */
static factoring start_factoring(conv_filter *filter, bool precise, int peak[FILTER_AXES]) {
    factoring state = {.filter = filter, .precise = precise};
    int64_t volume = filter_volume(filter), largest_at = 0;
    double largest = 0;
    bool whole = true;
    for (int64_t k = 0; k < volume; k++) {
        double weight = as_held(filter->weights[k], precise);
        state.magnitude += fabs(weight);
        state.tap_count += weight != 0;
        state.has_negative |= weight < 0;
        whole = whole && is_whole(weight);
        if (fabs(weight) > largest) {
            largest = fabs(weight);
            largest_at = k;
        }
    }
    state.must_be_exact = whole && state.magnitude <= (precise ? 0x1p53 : 0x1p24);
    for (int axis = 0; axis < FILTER_AXES; largest_at /= filter->size[axis++])
        peak[axis] = (int)(largest_at % filter->size[axis]);
    return state;
}

/* Several terms would round sums of whole numbers that the weights themselves keep exact. */
static int most_terms(const factoring *state) {
    const int *size = state->filter->size;
    if (size[AXIS_Z] > 1 || state->must_be_exact)
        return 1;
    int64_t affordable =
        state->tap_count / (TERM_TAP_COST * (int64_t)(size[AXIS_X] + size[AXIS_Y]));
    return (int)max64(min64(affordable, CONV_MAX_TERMS), 1);
}

static bool keeps_taps_and_signs(const factoring *state, const match *found) {
    if (!found->same_taps)
        return false;
    if (state->filter->term_count == 1)
        return found->same_signs;
    return (state->has_negative || terms_sums(state->filter).negative == 0) &&
           !filter_terms_cancel(state->filter);
}

conv_status filter_factor(conv_filter *filter, bool precise, conv_error *error) {
    if (filter->term_count > 0 || filter->members > 1)
        return CONV_OK;
    int peak[FILTER_AXES];
    factoring state = start_factoring(filter, precise, peak);
    if (!isfinite(state.magnitude))
        return CONV_OK;
    int most = most_terms(&state);
    TRY(terms_allocate(filter, most, error));
    filter->term_count = 0;
    double allowed = state.must_be_exact ? 0 : error_budget(precise) * state.magnitude;
    match found;
    do {
        add_term(&state, filter->term_count == 0 ? peak : found.worst);
        found = compare(filter, precise, filter->term_count == most ? allowed : INFINITY);
    } while (found.error > allowed && filter->term_count < most);
    if (found.error <= allowed && keeps_taps_and_signs(&state, &found))
        terms_tidy(filter);
    else
        terms_release(filter);
    return CONV_OK;
}

bool filter_terms_are_close(const conv_filter *filter, bool precise) {
    return filter->term_count > 0 && (!filter->weights || compare(filter, precise, INFINITY).close);
}

/* A lower bound on the weights' magnitude that needs no drawing. It gives the weights the signs of
 * one term's lines, adds them up in a grid of blocks, and adds the magnitudes of those sums. */
static double magnitude_in_blocks(const conv_filter *filter, const term *signs, int most_blocks) {
    double sums[CONV_MAX_TERMS][FILTER_AXES][MOST_BLOCKS] = {0};
    term coarse[CONV_MAX_TERMS];
    int blocks[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        int side = filter->size[axis];
        blocks[axis] = (int)min64(side, most_blocks);
        for (int t = 0; t < filter->term_count; t++) {
            const double *line = filter->terms[t].lines[axis];
            for (int i = 0; i < side; i++)
                sums[t][axis][(2 * i + 1) * blocks[axis] / (2 * side)] +=
                    signs->lines[axis][i] < 0 ? -line[i] : line[i];
            coarse[t].gain = filter->terms[t].gain;
            coarse[t].lines[axis] = sums[t][axis];
        }
    }
    double magnitude = 0, row[MOST_BLOCKS];
    for (int z = 0; z < blocks[AXIS_Z]; z++)
        for (int y = 0; y < blocks[AXIS_Y]; y++) {
            terms_draw_row(coarse, filter->term_count, (place_range){0, blocks[AXIS_X]}, y, z, row);
            signed_sums of_row = signed_sums_of(row, blocks[AXIS_X]);
            magnitude += of_row.positive - of_row.negative;
        }
    return magnitude;
}

bool filter_terms_cancel(const conv_filter *filter) {
    if (filter->term_count < 2 || filter->magnitude)
        return false;
    signed_sums sums = terms_sums(filter);
    double needed = (sums.positive - sums.negative) / MOST_CANCELLATION;
    if (filter->weights)
        return filter_magnitude(filter, 0) < needed;
    for (int blocks = 3; blocks <= MOST_BLOCKS; blocks *= 3)
        for (int t = 0; t < filter->term_count; t++)
            if (magnitude_in_blocks(filter, &filter->terms[t], blocks) >= needed)
                return false;
    return true;
}
