#include "filter/filter.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"

conv_status filter_allocate(int64_t width, int64_t height, conv_filter **filter,
                            conv_error *error) {
    *filter = NULL;
    if (width < 1 || height < 1 || width > CONV_MAX_FILTER_SIDE || height > CONV_MAX_FILTER_SIDE)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the filter is %" PRId64 "x%" PRId64 ", but a side must be from 1 to %d", width,
                    height, CONV_MAX_FILTER_SIDE);
    *filter = calloc(1, sizeof **filter + (size_t)(width * height) * sizeof(float));
    if (!*filter)
        return OUT_OF_MEMORY(error);
    (*filter)->width = (int)width;
    (*filter)->height = (int)height;
    return CONV_OK;
}

conv_status conv_filter_create(int width, int height, const float *weights, conv_filter **filter,
                               conv_error *error) {
    if (!weights || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_create: an argument is NULL");
    TRY(filter_allocate(width, height, filter, error));
    for (int i = 0; i < width * height; i++) {
        if (!isfinite(weights[i])) {
            conv_filter_destroy(*filter);
            *filter = NULL;
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the weight in row %d, column %d is not a finite number", i / width + 1,
                        i % width + 1);
        }
        (*filter)->weights[i] = weights[i];
    }
    return CONV_OK;
}

const float *conv_filter_weights(const conv_filter *filter, int *width, int *height) {
    if (width)
        *width = filter->width;
    if (height)
        *height = filter->height;
    return filter->weights;
}

void conv_filter_destroy(conv_filter *filter) {
    free(filter);
}
