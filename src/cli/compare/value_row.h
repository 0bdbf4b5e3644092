/* Reads the rows of a source as doubles. */
#ifndef CONV_CLI_COMPARE_VALUE_ROW_H
#define CONV_CLI_COMPARE_VALUE_ROW_H

#include "conv.h"

typedef struct value_row {
    conv_image row;
    double *values; /* NaN where they are missing */
} value_row;

/* Release with free(line->values). */
conv_status value_row_create(const conv_array *array, value_row *line, conv_error *error);

/* The pages of the source's items take turns. */
conv_status value_row_read(const conv_source *source, int64_t page, int64_t y, value_row *line,
                           conv_error *error);

#endif
