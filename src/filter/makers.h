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
    make_gabor;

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
