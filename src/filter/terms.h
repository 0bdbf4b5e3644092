/* Making terms, and working out the weights that they stand for. */
#ifndef CONV_FILTER_TERMS_H
#define CONV_FILTER_TERMS_H

#include "filter/filter.h"

typedef struct signed_sums {
    double positive, negative; /* negative <= 0 */
} signed_sums;

/* Gives a filter without terms `count` of them, with gains of 1 and lines of 0. */
conv_status terms_allocate(conv_filter *filter, int count, conv_error *error);
void terms_release(conv_filter *filter);

/* A filter with such terms and no weights, anchored at the centre. */
conv_status filter_allocate_terms(const int size[FILTER_AXES], int count, conv_filter **filter,
                                  conv_error *error);

/* Drops terms of zero, though never the last, and moves a sign that a whole line shares into its
 * term's gain. */
void terms_tidy(conv_filter *filter);

signed_sums signed_sums_of(const double *values, int64_t count);

/* Each term's weights of each sign, added up over the terms. */
signed_sums terms_sums(const conv_filter *filter);

/* No weight of the terms is larger than this. It is not finite if one of their numbers is not. */
double terms_largest(const conv_filter *filter);

/* A line without its rim of zeros, but with its anchor. */
place_range line_span(const double *line, int side, int anchor);

/* The sum of the terms at a place, or 0 where they cancel to a rounding error. */
double terms_weight(const term *terms, int term_count, int x, int y, int z);

/* The same for some columns of a row. */
void terms_draw_row(const term *terms, int term_count, place_range columns, int y, int z,
                    double *row);

#endif
