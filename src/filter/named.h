/* Filters that have a name, such as "gaussian:2". */
#ifndef CONV_FILTER_NAMED_H
#define CONV_FILTER_NAMED_H

#include "base/spelling.h"
#include "filter/parameters.h"

typedef conv_status filter_maker(const filter_parameters *given, conv_filter **filter,
                                 conv_error *error);

typedef struct named_filter {
    filter_signature signature;
    const char *rows;   /* the weights of a fixed filter */
    filter_maker *make; /* or this; with neither, formula/definitions.c defines it */
} named_filter;

/* Ends at a row without a name. */
extern const named_filter named_filters[];

/* What other tools call their filters. */
extern const foreign_word foreign_names[];

/* In any letter case, and with _ for -. NULL if there is none. */
const named_filter *named_filter_find(const char *name, size_t length);

/* `spacing` and `memory` are those of conv_filter_from_text(). */
conv_status named_filter_make(const named_filter *named, const filter_arguments *arguments,
                              const conv_spacing *spacing, int64_t memory, conv_filter **filter,
                              conv_error *error);

#endif
