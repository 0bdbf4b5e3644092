/* If every weight is a multiple of 2^-24 and all add up to 1, then float32 holds each partial sum
 * exactly. A mask of 0 and 1 then blurs to exactly 1 inside, and since rounding keeps order,
 * nothing from 0 to 1 blurs to more. In float64 the unit is 2^-53. */
#include "filter/whole_sum.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"

enum { MOST_WEIGHTS = 257, WIDEST_SUMMED_BOX = 7, LONGEST_SUMMED_LINE = 105 };

#define PRECISE_SUM_TOLERANCE 1e-9 /* a sum of millions of weights drifts nearly so far */

static void hold_weight(const stencil *weights, int64_t k, double weight) {
    weights->weights[k] = (float)weight;
    if (weights->precise_weights)
        weights->precise_weights[k] = weight;
}

static double unit_of(const stencil *weights) {
    return (weights->precise_weights ? DBL_EPSILON : FLT_EPSILON) / 2;
}

/* Rounds the weights from one end up to `end`. Each passes its error on to the next, and a tap
 * stays one. Returns their sum. */
static double round_towards(const stencil *weights, int64_t first, int64_t end, double *rounded) {
    const double unit = unit_of(weights), per_unit = 1 / unit;
    double sum = 0, owed = 0;
    for (int64_t k = first; k != end; k += first < end ? 1 : -1) {
        const double weight = stencil_weight(weights, k), units = rint((weight + owed) * per_unit);
        rounded[k] = units > 1 && weight > 0 ? units * unit : weight > 0 ? unit : 0;
        owed += weight - rounded[k];
        sum += rounded[k];
    }
    return sum;
}

/* The largest weight takes what is left, unless all would change by over the budget. */
static bool make_whole(const stencil *weights) {
    const int64_t last = stencil_volume(weights) - 1;
    if (!weights->weights || last >= MOST_WEIGHTS)
        return false;
    int64_t largest = last / 2;
    for (int64_t k = 0; k <= last; k++)
        largest = stencil_weight(weights, k) > stencil_weight(weights, largest) ? k : largest;
    double rounded[MOST_WEIGHTS], change = 0;
    rounded[largest] = 1 - round_towards(weights, 0, largest, rounded) -
                       round_towards(weights, last, largest, rounded);
    for (int64_t k = 0; k <= last; k++)
        change += fabs(rounded[k] - stencil_weight(weights, k));
    if (change > WEIGHT_ERROR_BUDGET / (FLT_EPSILON / 2) * unit_of(weights))
        return false;
    for (int64_t k = 0; k <= last; k++)
        hold_weight(weights, k, rounded[k]);
    return true;
}

static bool is_level(const stencil *weights) {
    for (int64_t k = 1; k < stencil_volume(weights); k++)
        if (stencil_weight(weights, k) != stencil_weight(weights, 0))
            return false;
    return true;
}

static bool is_wide_box(const stencil *whole, const stencil *const lines[FILTER_AXES]) {
    return max64(max64(whole->width, whole->height), whole->depth) > WIDEST_SUMMED_BOX &&
           is_level(lines[AXIS_X]) && is_level(lines[AXIS_Y]) && is_level(lines[AXIS_Z]);
}

/* Rounding would make such a line too rough for it. */
static bool goes_by_multipole(const product *term, int axis) {
    const multipole_fit *fit = axis == AXIS_X ? &term->row_fit : &term->column_fit;
    return axis != AXIS_Z && fit->to_sum.nodes > 0 &&
           stencil_volume(product_line(term, axis)) > LONGEST_SUMMED_LINE;
}

void analysis_make_sum_whole(analysis *filter) {
    const stencil *whole = &filter->trimmed;
    const stencil *lines[] = {&filter->terms->row, &filter->terms->column, &filter->terms->z_line};
    const bool has_lines = filter->term_count == 1;
    if (filter->negative_sum < 0 || filter->magnitude || filter->members > 1 || filter->whole)
        return;
    const bool is_precise = (has_lines ? lines[AXIS_X] : whole)->precise_weights;
    filter->keeps_ones =
        fabs(filter->positive_sum - 1) <= (is_precise ? PRECISE_SUM_TOLERANCE : 2 * FLT_EPSILON);
    if (has_lines && is_wide_box(whole, lines)) /* running sums need its weights to stay equal */
        return;
    filter->weights_keep_ones = make_whole(whole);
    filter->lines_keep_ones = has_lines;
    for (int axis = 0; axis < FILTER_AXES && has_lines; axis++)
        filter->lines_keep_ones &=
            !goes_by_multipole(filter->terms, axis) && make_whole(lines[axis]);
}
