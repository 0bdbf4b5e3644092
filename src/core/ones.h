/* A blurred mask must be exactly 1 inside. Where filter/whole_sum.h cannot see to that, a kernel
 * takes a sum for 1 if its own roundings could have moved 1 that far. No other sum changes.
 *
 * These give that margin, or 0. Each of n additions on the way up to 1 may be off by half a unit in
 * the last place, which comes to n / 6 epsilons. */
#ifndef CONV_CORE_ONES_H
#define CONV_CORE_ONES_H

#include <float.h>

#include "base/numbers.h"
#include "core/problem.h"

/* Transforms and multipoles round about as much as so many additions. */
enum { ADDITIONS_LIKE_A_TRANSFORM = 180 };

static inline double ones_margin(const problem *problem, int64_t additions) {
    const double epsilon = problem->in_type == CONV_F64 ? DBL_EPSILON : FLT_EPSILON;
    return problem->filter->keeps_ones ? (3 + (double)additions / 6) * epsilon : 0;
}

static inline double ones_margin_by_weights(const problem *problem, int64_t longest_sum) {
    const analysis *filter = problem->filter;
    return filter->weights_keep_ones ? 0
                                     : ones_margin(problem, min64(filter->tap_count, longest_sum));
}

static inline double ones_margin_by_lines(const problem *problem) {
    const stencil *whole = &problem->filter->trimmed;
    const int64_t additions = (int64_t)whole->width + whole->height + whole->depth;
    return problem->filter->lines_keep_ones
               ? 0
               : ones_margin(problem, min64(additions, ADDITIONS_LIKE_A_TRANSFORM));
}

#endif
