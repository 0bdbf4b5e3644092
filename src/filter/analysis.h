/* A filter as the variants take it, with what its weights allow. */
#ifndef CONV_FILTER_ANALYSIS_H
#define CONV_FILTER_ANALYSIS_H

#include "filter/differences.h"
#include "filter/multipole.h"

/* The error bound, as a share of |scale| * SUM|w| * max|in|, in float32 and in float64. */
#define ERROR_BOUND 2e-5
#define PRECISE_ERROR_BOUND 1e-12

/* The bound beside it, where max|in| is taken only under the filter's rectangle. */
#define LOCAL_ERROR_BOUND 1e-3

/* The part of the bound that replacing the weights by a cheaper form may use up. */
#define WEIGHT_ERROR_BUDGET 5e-6

/* The most taps that one running float may add before it is added to a second sum. Longer runs
 * can drift past the bound. */
enum { LONGEST_RUN = 289 };

/* Weights as a correlation applies them: any flip is already done. The anchor lies inside. */
typedef struct stencil {
    int width, height, depth;
    int anchor_x, anchor_y, anchor_z;
    float *weights;          /* by member, page and row */
    double *precise_weights; /* the same, only for float64 arithmetic */
} stencil;

/* The weights of one member. */
static inline int64_t stencil_volume(const stencil *filter) {
    return (int64_t)filter->width * filter->height * filter->depth;
}

static inline int stencil_side(const stencil *taps, int axis) {
    return axis == AXIS_X ? taps->width : axis == AXIS_Y ? taps->height : taps->depth;
}

static inline int stencil_anchor(const stencil *taps, int axis) {
    return axis == AXIS_X ? taps->anchor_x : axis == AXIS_Y ? taps->anchor_y : taps->anchor_z;
}

/* As the arithmetic holds it. */
static inline double stencil_weight(const stencil *filter, int64_t index) {
    return filter->precise_weights ? filter->precise_weights[index] : filter->weights[index];
}

/* A term: one stencil along each axis, without its own rim of zeros. The column carries the gain.
 */
typedef struct product {
    stencil row, column, z_line;
    multipole_fit row_fit, column_fit; /* in float32 */
    differences differences;           /* these two come from analysis_add_differences() */
    stencil line_on_differences;       /* in place of the line along their axis */
} product;

static inline const stencil *product_line(const product *term, int axis) {
    return axis == AXIS_X ? &term->row : axis == AXIS_Y ? &term->column : &term->z_line;
}

typedef struct analysis {
    /* Without its rim of zeros. Its weights are NULL unless they are drawn; the counts and sums are
     * then upper bounds. */
    stencil trimmed;
    int64_t members;                   /* over 1 for a bank, whose largest counts and sums follow */
    int64_t tap_count;                 /* non-zero weights */
    double positive_sum, negative_sum; /* of the weights of each sign; negative_sum <= 0 */
    bool has_gaps;                     /* some drawn weight is 0 */
    bool whole;                        /* every weight is a whole number */

    /* Each weight is unit * integers[k], to float32 precision, and |integers[k]| < 2^15. Where the
     * weights are whole, or whole over a power of two, the product is exact. Or NULL, as always for
     * a bank and for float64 arithmetic. */
    int32_t *integers;
    double unit;

    int term_count; /* 0 where summing by terms would not keep the bounds */
    product terms[CONV_MAX_TERMS];
    bool terms_are_close; /* see filter_terms_are_close() */
    bool magnitude;       /* as in the filter; the weights are then never drawn */

    /* These come from analysis_make_sum_whole(). */
    bool keeps_ones;                         /* it is a blur, and ones should stay exactly 1 */
    bool weights_keep_ones, lines_keep_ones; /* in whatever order they are summed */
} analysis;

/* Draws the weights of a filter born as terms if `draw`, if they are few, or if the terms cancel.
 */
conv_status analysis_create(const conv_filter *filter, bool precise, bool draw, analysis *result,
                            conv_error *error);
conv_status analysis_add_differences(const conv_filter *filter, bool precise, analysis *result,
                                     conv_error *error);
void analysis_release(analysis *result);

static inline double analysis_magnitude(const analysis *filter) {
    return filter->positive_sum - filter->negative_sum;
}

#endif
