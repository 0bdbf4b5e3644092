/* Moving pages between the caller's arrays and packed host pages of reals. */
#ifndef CONV_DECONVOLVE_PAGES_H
#define CONV_DECONVOLVE_PAGES_H

#include "deconvolve/deconvolution.h"

/* The part of a volume with a page's size that starts at `first`. */
volume volume_page(volume whole, const int64_t first[FILTER_AXES], const array *page);

typedef struct totals {
    double sum;
    int64_t valid, negatives;
} totals;

/* Missing samples become NaN, and negative ones 0. `spare` is a second page. */
conv_status page_load(const deconvolution *call, const volume *part, const array *page,
                      const array *spare, totals *found, conv_error *error);

/* NaNs become missing samples. Changes the page. */
conv_status page_store(const deconvolution *call, const array *page, const volume *part,
                       conv_error *error);

/* Copies alpha, which keeps its meaning in another type. */
conv_status page_copy_alpha(const deconvolution *call, const volume *part, const array *page,
                            conv_error *error);

/* Runs a statement on each `sample` of a packed page, and its `other` in another. */
#define FOR_EACH_PAIR(page, second, statement)                                                     \
    if ((page)->type == CONV_F32)                                                                  \
        FOR_EACH_PAIR_OF(float, page, second, statement)                                           \
    else                                                                                           \
        FOR_EACH_PAIR_OF(double, page, second, statement)
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a type and a statement */
#define FOR_EACH_PAIR_OF(real, page, second, statement)                                            \
    for (int64_t at = 0, count = array_samples(page); at < count; at++) {                          \
        real *sample = (real *)(page)->base + at, *other = (real *)(second)->base + at;            \
        (void)other;                                                                               \
        statement;                                                                                 \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
