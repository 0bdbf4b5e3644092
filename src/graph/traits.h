/* What kind of filter a stage has, which decides what it does with alpha and missing samples.
 * docs/arithmetic.md defines the kinds. */
#ifndef CONV_GRAPH_TRAITS_H
#define CONV_GRAPH_TRAITS_H

#include "filter/filter.h"

typedef struct filter_traits {
    /* Of the weights, of the same as floats, and of their magnitudes. A bank's first filter's. */
    double sum, rounded_sum, absolute_sum;
    bool sums_agree; /* among a bank's filters */
    bool keeps_level;
    bool is_blur, is_nearly_blur, sharpens;
    bool has_several_taps;
} filter_traits;

/* With `is_drawn`, terms are summed as the weights that they stand for. */
filter_traits traits_of(const conv_filter *filter, double scale, bool normalize, bool is_drawn);

#endif
