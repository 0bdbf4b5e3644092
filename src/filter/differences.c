/* At a level of 60,000, float32 rounds each product by about 0.002, and the slope of noise of 2
 * under a wide Gaussian is hardly more. Differences of neighbours are exact and have no level. So a
 * line w that is a derivative is factored, by summation by parts:
 *
 *     odd     w = c * (-1, 0, 1)              w[k] = c[k-1] - c[k+1]
 *     even    w = c * (1, -2 - leak, 1)       w[k] = c[k-1] - (2 + leak) c[k] + c[k+1]
 *
 * Each recurrence gives c from the line's end inwards, and c is much like a blur. A second
 * derivative that is cut off does not quite sum to 0; the leak is the one for which its recurrence
 * also holds at the centre.
 *
 * SUM|c| of an even line grows as its width squared beside SUM|w|, and so does the rounding error.
 * For a wide one, only the first factor of (1, -2 - leak, 1) = (-r, 1) * (-1/r, 1) is taken out. */
#include "filter/differences.h"

#include <float.h>
#include <math.h>

#include "base/error.h"
#include "filter/terms.h"

/* Of SUM|w|. With a larger sum, the level that stays in the result outweighs the rounding. */
#define LARGEST_SUM 0.02

enum { WIDEST_SECOND_DIFFERENCES = 16, MOST_ROUNDS = 20 };

/* The right half of a line, from its centre. */
typedef struct half_line {
    const double *weights;
    int radius;
} half_line;

static half_line half_of(const conv_filter *filter, int term_index, int axis) {
    const double *line = filter->terms[term_index].lines[axis];
    const int centre = filter->anchor[axis];
    const place_range taps = line_span(line, filter->size[axis], centre);
    const int radius = centre - taps.first;
    return (half_line){line + centre, taps.count == 2 * radius + 1 ? radius : 0};
}

/* Whole weights are exact as they are, on whole samples. */
static bool is_mirrored(half_line line, double sign) {
    bool is_whole = true;
    for (int k = 0; k <= line.radius; k++) {
        if (line.weights[-k] != sign * line.weights[k])
            return false;
        is_whole &= line.weights[k] == rint(line.weights[k]);
    }
    return line.radius > 0 && !is_whole;
}

/* Writes c about `centre`, unless that is NULL. Returns what an even line lacks at its centre. */
static double divide(half_line line, differences by, double *centre) {
    double here = 0, outer = 0;
    for (int k = line.radius; k > 0; k--) {
        const double inner =
            line.weights[k] +
            (by.kind == CENTRAL_DIFFERENCES ? outer : (2 + by.leak) * here - outer);
        outer = here;
        here = inner;
        if (centre)
            centre[k - 1] = centre[1 - k] = inner;
    }
    return line.weights[0] + (2 + by.leak) * here - 2 * outer;
}

/* By the secant method. False if there is none near 0, as for a fourth derivative. */
static bool find_leak(half_line line, differences *found) {
    const signed_sums sums = signed_sums_of(line.weights - line.radius, 2 * line.radius + 1);
    const double magnitude = sums.positive - sums.negative;
    const double limit = 4.0 / ((double)line.radius * line.radius);
    double earlier = 0.01 * limit;
    double earlier_lack = divide(line, (differences){SECOND_DIFFERENCES, .leak = earlier}, NULL);
    if (fabs(sums.positive + sums.negative) > LARGEST_SUM * magnitude)
        return false;
    for (int round = 0; round < MOST_ROUNDS && fabs(found->leak) < limit; round++) {
        const double leak = found->leak, lack = divide(line, *found, NULL);
        if (fabs(lack) <= 4 * DBL_EPSILON * magnitude * line.radius * line.radius)
            return true;
        found->leak -= lack * (leak - earlier) / (lack - earlier_lack);
        earlier = leak;
        earlier_lack = lack;
    }
    return false;
}

/* Never the forward ones. */
static differences find_differences(const conv_filter *filter, int term_index, bool precise) {
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (is_mirrored(half_of(filter, term_index, axis), -1))
            return (differences){CENTRAL_DIFFERENCES, axis, 0};
    for (int axis = 0; axis < FILTER_AXES && !precise; axis++) {
        const half_line line = half_of(filter, term_index, axis);
        differences found = {SECOND_DIFFERENCES, axis, 0};
        if (is_mirrored(line, 1) && find_leak(line, &found) &&
            (found.leak >= 0 || line.radius <= WIDEST_SECOND_DIFFERENCES))
            return found;
    }
    return (differences){NO_DIFFERENCES, 0, 0};
}

differences differences_of_term(const conv_filter *filter, int term_index, bool precise) {
    const differences found = find_differences(filter, term_index, precise);
    if (found.kind != SECOND_DIFFERENCES ||
        half_of(filter, term_index, found.axis).radius <= WIDEST_SECOND_DIFFERENCES)
        return found;
    const double half_leak = found.leak / 2;
    return (differences){FORWARD_DIFFERENCES, found.axis,
                         half_leak + sqrt(half_leak * (2 + half_leak))};
}

bool filter_has_differences(const conv_filter *filter, bool precise) {
    if (filter->weights || filter->terms_are_blurs)
        return false;
    for (int t = 0; t < filter->term_count; t++)
        if (find_differences(filter, t, precise).kind == NO_DIFFERENCES)
            return false;
    return true;
}

conv_status filter_on_differences(const conv_filter *from, int term_index, bool precise,
                                  conv_filter **filter, conv_error *error) {
    const differences by = differences_of_term(from, term_index, precise);
    conv_filter *whole;
    TRY(filter_part(from, term_index, (1 << FILTER_AXES) - 1, &whole, error));
    double *line = whole->terms[0].lines[by.axis];
    memset(line, 0, (size_t)whole->size[by.axis] * sizeof *line);
    divide(half_of(from, term_index, by.axis), find_differences(from, term_index, precise),
           line + whole->anchor[by.axis]);
    for (int k = 0; by.kind == FORWARD_DIFFERENCES && k + 1 < whole->size[by.axis]; k++)
        line[k] -= line[k + 1] / (1 + by.leak);
    const conv_status status = filter_part(whole, 0, (1 << FILTER_AXES) - 1, filter, error);
    conv_filter_destroy(whole);
    return status;
}
