/* Filters that have a name, such as "gaussian:2". */
#ifndef CONV_FILTER_NAMED_H
#define CONV_FILTER_NAMED_H

#include "conv.h"

/* `values` are finite, and as many as the filter has parameters. */
typedef conv_status filter_maker(const double *values, conv_filter **filter, conv_error *error);

typedef struct named_filter {
    const char *name;
    const char *parameters; /* such as "LENGTH,ANGLE", or "" */
    const char *summary;
    const char *rows;   /* the weights of a filter without parameters */
    filter_maker *make; /* otherwise */
} named_filter;

/* Ends at a row without a name. */
extern const named_filter named_filters[];

#endif
