/* Work on single samples: a program of kernels/pointwise.h, with its arrays and constants. */
#ifndef CONV_CORE_POINTWISE_H
#define CONV_CORE_POINTWISE_H

#include "core/array.h"
#include "kernels/pointwise.h"

typedef struct pointwise {
    void *bases[MOST_VIEWS]; /* as in an array */
    pointwise_frame frame;
} pointwise;

/* The TYPE_BITS of a view's format. */
int pointwise_type(conv_type type);

/* Starts the work over a box of that size. Its views are set in order. */
void pointwise_begin(pointwise *work, const pointwise_program *program, const int64_t size[AXES]);

/* The box's first sample lies at `origin` in the array. */
void pointwise_set_view(pointwise *work, int index, const array *view,
                        const int64_t origin[FILTER_AXES]);
void pointwise_set_constant(pointwise *work, int index, double value);

/* Takes each row's channels as further pixels, if all `view_count` views allow that. */
void pointwise_merge_channels(pointwise *work, int view_count);

/* Every row has a fixed cost, so this joins those that follow one another in all views. */
void pointwise_join_rows(pointwise_frame *frame);

static inline int64_t pointwise_samples(const pointwise *work) {
    return work->frame.rows * work->frame.size[AXIS_X] * work->frame.size[AXIS_CHANNEL];
}

/* Rows are counted through all pages of all items. */
typedef struct pointwise_area {
    int64_t first_row, end_row, left, right;
} pointwise_area;

/* Does a part of the work on this thread, and returns the count of clamped samples.
 * pointwise_rows.h makes these. */
typedef int64_t pointwise_rows_fn(const pointwise *work, pointwise_area area);
pointwise_rows_fn pointwise_rows_in_floats, pointwise_rows_in_doubles;

/* All of it, on host arrays. `pool` may be NULL. */
int64_t pointwise_run(pointwise_rows_fn *rows, thread_pool *pool, const pointwise *work);

#endif
