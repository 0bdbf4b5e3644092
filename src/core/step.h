/* Steps: the work on single samples before and after a filter. kernels/steps.cl defines them for
 * every back end. */
#ifndef CONV_CORE_STEP_H
#define CONV_CORE_STEP_H

#include "core/array.h"
#include "kernels/step_frame.h"

typedef struct pointwise {
    bool precise;               /* float64 arithmetic */
    void *bases[STEP_OPERANDS]; /* as in an array; those that it does not use repeat the first */
    step_frame frame;
} pointwise;

/* A step over all of `target`, which it writes. */
pointwise step_begin(int kind, bool precise, const array *target);

void step_set_operand(pointwise *work, int index, const array *view);

/* The bits by which a frame holds a number, in the step's own precision. */
int64_t step_number(const pointwise *work, double value);

/* Runs a step on host arrays, and returns the count of clamped samples. `pool` may be NULL. */
int64_t step_run(thread_pool *pool, const pointwise *work);

/* Rows are counted through all pages of all items. */
typedef struct step_area {
    int64_t first_row, end_row, left, right;
} step_area;

/* The same for a part of it, on this thread. step_rows.h makes these. */
typedef int64_t step_rows_fn(const pointwise *work, step_area area);
step_rows_fn step_rows_in_floats, step_rows_in_doubles;

/* step_run() with another build of those. */
int64_t step_run_with(step_rows_fn *rows, thread_pool *pool, const pointwise *work);

#endif
