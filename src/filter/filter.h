/* A filter's weights. */
#ifndef CONV_FILTER_FILTER_H
#define CONV_FILTER_FILTER_H

#include "conv.h"

struct conv_filter {
    int width, height;
    float weights[]; /* row by row */
};

/* A filter of zeros. A side past the limit is CONV_ERROR_ARGUMENT. */
conv_status filter_allocate(int64_t width, int64_t height, conv_filter **filter, conv_error *error);

#endif
