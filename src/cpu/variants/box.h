/* What the methods for box filters share. */
#ifndef CONV_CPU_VARIANTS_BOX_H
#define CONV_CPU_VARIANTS_BOX_H

#include "cpu/method.h"

/* Why the filter is not a box that may be summed in any order, or NULL. */
static inline const char *box_refusal(const problem *task) {
    const stencil *filter = &task->filter->trimmed;
    const char *why = problem_separable_refusal(task);
    for (int k = 0; !why && k < filter->width * filter->height; k++)
        if (filter->weights[k] != filter->weights[0] || filter->weights[k] == 0)
            why = "the weights are not all equal";
    return why;
}

#endif
