/* The functions behind the named filters. docs/filters.md gives their weights. */
#ifndef CONV_FILTER_MAKERS_H
#define CONV_FILTER_MAKERS_H

#include "base/axes.h"
#include "base/error.h"
#include "filter/named.h"

/* shapes.c */
filter_maker make_box, make_disk, make_motion, make_sobel, make_scharr;

/* gaussians.c */
filter_maker make_gaussian, make_unsharp, make_highpass, make_dog, make_log, make_gradient,
    make_gaussian_derivative, make_gabor;

/* optics/ */
filter_maker make_widefield, make_confocal, make_airy, make_moffat;

/* The weight at an offset from the centre, with y downwards. It is the same at the opposite one. */
typedef double weight_fn(const void *shape, int x, int y);

/* A 2-D filter with odd sides, whose weights sum to 1. */
conv_status draw_shape(double width, double height, weight_fn *weight, const void *shape,
                       int64_t memory, conv_filter **filter, conv_error *error);

static inline conv_status check_side(double side, conv_error *error) {
    if (side > CONV_MAX_FILTER_SIDE)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a side of %.9g is over the limit of %d", side,
                    CONV_MAX_FILTER_SIDE);
    return CONV_OK;
}

static inline conv_status check_positive(double value, const char *name, conv_error *error) {
    return value > 0 ? CONV_OK : FAIL(error, CONV_ERROR_ARGUMENT, "%s must be above 0", name);
}

#endif
