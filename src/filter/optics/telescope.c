/* The filters `airy` and `moffat`: a star through a perfect round aperture, and through the air.
 *
 * With r in full widths at half maximum, so that each is 1 at r = 0 and 1/2 at r = 1/2:
 *
 *     airy(r)   = (2 J1(v) / v)^2, where v = 2 r * 1.61634
 *     moffat(r) = (1 + c r^2)^-beta, where c = 4 (2^(1 / beta) - 1)
 *
 * The share of the light beyond r is about 2 / (pi v) for the first, and (1 + c r^2)^(1 - beta) for
 * the second, which needs a beta above 1. Both are taken at the pixels' centres, as a Gaussian is:
 * a width that was measured on stars includes the pixel's own. */
#include <math.h>

#include "filter/makers.h"

#define AIRY_HALF_MAXIMUM 1.6163399483107033

/* In widths. It leaves out under 2% of Airy's light. */
#define LONGEST_REACH 10.0

/* The share of Moffat's light that is left out, unless that takes a longer reach. */
#define MOFFAT_LOSS 1e-3

typedef struct star {
    const double *width; /* in pixels along x and y */
    double c, beta;
} star;

static double distance_in_widths(const star *shape, int x, int y) {
    return hypot(x / shape->width[AXIS_X], y / shape->width[AXIS_Y]);
}

static double airy_weight(const void *shape, int x, int y) {
    double v = 2 * AIRY_HALF_MAXIMUM * distance_in_widths(shape, x, y);
    double amplitude = v > 0 ? 2 * j1(v) / v : 1;
    return amplitude * amplitude;
}

static double moffat_weight(const void *shape, int x, int y) {
    const star *moffat = shape;
    double r = distance_in_widths(moffat, x, y);
    return exp(-moffat->beta * log1p(moffat->c * r * r));
}

static conv_status draw_star(const star *shape, weight_fn *weight, double reach, int64_t memory,
                             conv_filter **filter, conv_error *error) {
    TRY(check_positive(fmin(shape->width[AXIS_X], shape->width[AXIS_Y]), "FWHM", error));
    return draw_shape(2 * round(reach * shape->width[AXIS_X]) + 1,
                      2 * round(reach * shape->width[AXIS_Y]) + 1, weight, shape, memory, filter,
                      error);
}

conv_status make_airy(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    return draw_star(&(star){.width = given->values[0].pixels}, airy_weight, LONGEST_REACH,
                     given->memory, filter, error);
}

conv_status make_moffat(const filter_parameters *given, conv_filter **filter, conv_error *error) {
    double beta = given->values[1].number;
    if (beta <= 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "BETA must be above 1, or the star's light has no end; 2.5 to 4.8 is usual");
    star shape = {given->values[0].pixels, 4 * expm1(M_LN2 / beta), beta};
    double reach = sqrt(expm1(log(MOFFAT_LOSS) / (1 - beta)) / shape.c);
    return draw_star(&shape, moffat_weight, fmin(reach, LONGEST_REACH), given->memory, filter,
                     error);
}
