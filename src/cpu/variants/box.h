/* What the methods for box filters share. */
#ifndef CONV_CPU_VARIANTS_BOX_H
#define CONV_CPU_VARIANTS_BOX_H

#include "cpu/variants/variants.h"

static inline bool is_flat(const float *weights, int count) {
    for (int k = 0; k < count; k++)
        if (weights[k] != weights[0] || weights[k] == 0)
            return false;
    return true;
}

/* Why the filter is not a box that may be summed in any order, or NULL. */
static inline const char *box_refusal(const problem *problem) {
    const product *product = problem->filter->terms;
    const char *why = problem_separable_refusal(problem, 1);
    if (!why && !(is_flat(product->row.weights, product->row.width) &&
                  is_flat(product->column.weights, product->column.height)))
        why = "the weights are not all equal";
    return why;
}

static inline float box_weight(const problem *problem) {
    const product *product = problem->filter->terms;
    return product->row.weights[0] * product->column.weights[0] * product->z_line.weights[0];
}

#endif
