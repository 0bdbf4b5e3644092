/* Filters that have a name, such as "gaussian:2". */
#ifndef CONV_FILTER_NAMED_H
#define CONV_FILTER_NAMED_H

#include "base/spelling.h"
#include "conv.h"

enum { MOST_PARAMETERS = 6 };

typedef struct filter_parameters {
    double values[MOST_PARAMETERS]; /* finite */
    int count;                      /* one that the filter takes */
    int64_t memory;                 /* for filter_check_memory() */
} filter_parameters;

typedef conv_status filter_maker(const filter_parameters *given, conv_filter **filter,
                                 conv_error *error);

typedef struct named_filter {
    conv_filter_name usage;
    const char *rows;   /* the weights of a fixed filter */
    filter_maker *make; /* otherwise */
    unsigned counts;    /* bit N is set if it takes N parameters; 0 if it takes none */
    int count_with_z;   /* the count that gives a number for z, or 0 */
} named_filter;

/* Ends at a row without a name. */
extern const named_filter named_filters[];

/* What other tools call their filters. */
extern const foreign_word foreign_names[];

#endif
