/* Two arrays to correlate, as kernels/arrays.h defines it. */
#ifndef CONV_CORE_ARRAY_PAIR_H
#define CONV_CORE_ARRAY_PAIR_H

#include "core/array.h"
#include "kernels/arrays.h"

typedef struct array_pair {
    void *bases[ARRAYS_VIEWS]; /* as in an array */
    arrays_frame frame;
    bool is_rough;  /* as in a problem */
    int64_t memory; /* as in operands */
} array_pair;

static inline int64_t view_volume(const arrays_view *view) {
    return (int64_t)view->size[0] * view->size[1] * view->size[2];
}

/* One page of a view. */
array array_pair_page(const array_pair *work, int view, int64_t page);

/* Adds SUM(weights[k] * samples[i + k]) to each of `count` sums. All are packed reals, and there
 * is room for ROW_SLACK more sums and samples. row_products.h makes these. */
typedef void row_products_fn(const void *samples, const void *weights, int64_t taps, void *sums,
                             int64_t count);
row_products_fn row_products_in_floats, row_products_in_doubles;

enum { ROW_SLACK = 64 };

/* Sums directly, on host arrays. `pool` may be NULL. */
conv_status array_pair_run(row_products_fn *add, thread_pool *pool, const array_pair *work,
                           conv_error *error);

#endif
