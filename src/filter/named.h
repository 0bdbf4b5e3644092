/* Filters that have a name, such as "gaussian:2". */
#ifndef CONV_FILTER_NAMED_H
#define CONV_FILTER_NAMED_H

#include "conv.h"

enum { MOST_PARAMETERS = 6 };

/* `values` are finite, and `count` is one that the filter takes. */
typedef conv_status filter_maker(const double *values, int count, conv_filter **filter,
                                 conv_error *error);

typedef struct named_filter {
    const char *name;
    const char *parameters; /* such as "LENGTH,ANGLE", or "" */
    const char *summary;
    const char *rows;   /* the weights of a fixed filter */
    filter_maker *make; /* otherwise */
    unsigned counts;    /* bit N is set if it takes N parameters; 0 if it takes none */
    const char *longer; /* the longest form of its parameters, where there is a choice */
} named_filter;

/* Ends at a row without a name. */
extern const named_filter named_filters[];

#endif
