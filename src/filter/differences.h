/* A derivative as a blur of differences, which keeps its digits on a high level. */
#ifndef CONV_FILTER_DIFFERENCES_H
#define CONV_FILTER_DIFFERENCES_H

#include "filter/filter.h"

/* With a, b and c three neighbours along the axis. */
typedef enum difference_kind {
    NO_DIFFERENCES,
    CENTRAL_DIFFERENCES, /* c - a */
    SECOND_DIFFERENCES,  /* (c - b) + (a - b) - leak * b */
    FORWARD_DIFFERENCES  /* (c - b) - leak * b */
} difference_kind;

typedef struct differences {
    difference_kind kind;
    int axis;
    double leak;
} differences;

/* With `precise`, only those that float64 needs. */
differences differences_of_term(const conv_filter *filter, int term_index, bool precise);

/* Whether every term has them. */
bool filter_has_differences(const conv_filter *filter, bool precise);

/* The term, without its gain, as it applies to its differences. It reaches as much less as they
 * reach. */
conv_status filter_on_differences(const conv_filter *from, int term_index, bool precise,
                                  conv_filter **filter, conv_error *error);

#endif
