/* What a filter's weights allow, worked out once per plan. */
#ifndef CONV_FILTER_ANALYSIS_H
#define CONV_FILTER_ANALYSIS_H

#include "conv.h"

/* The error bound, as a share of |scale| * SUM|w| * max|in|. */
#define ERROR_BOUND 2e-5

/* The part of the bound that replacing the weights by a cheaper form may use up. */
#define WEIGHT_ERROR_BUDGET 5e-6

/* The most taps that one running float may add before it is added to a second sum. Longer runs
 * can drift past the bound. */
enum { LONGEST_RUN = 289 };

/* Weights as a correlation applies them: any flip is already done. The anchor lies inside. */
typedef struct stencil {
    int width, height;
    int anchor_x, anchor_y;
    float *weights; /* row by row */
} stencil;

typedef struct analysis {
    stencil trimmed;                   /* without its rim of zeros */
    int64_t tap_count;                 /* non-zero weights */
    double positive_sum, negative_sum; /* of the weights of each sign; negative_sum <= 0 */
    bool whole;                        /* every weight is a whole number */

    /* Each weight is unit * integers[k], to float32 precision, and |integers[k]| < 2^15. Where the
     * weights are whole, or whole over a power of two, the product is exact. Or NULL. */
    int32_t *integers;
    double unit;

    /* Weight (i, j) is row[i] * column[j], with its zeros in the same places; exactly so for whole
     * weights, where both are whole. Or both NULL. */
    float *row, *column;
    bool factors_are_close; /* each weight is matched to its own precision, not just the total */
} analysis;

conv_status analysis_create(const stencil *given, analysis *result, conv_error *error);
void analysis_release(analysis *result);

static inline double analysis_magnitude(const analysis *filter) {
    return filter->positive_sum - filter->negative_sum;
}

#endif
