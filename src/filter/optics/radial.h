/* Light that is round: a function of the distance from the axis, on each of some planes. */
#ifndef CONV_FILTER_OPTICS_RADIAL_H
#define CONV_FILTER_OPTICS_RADIAL_H

#include "filter/filter.h"

typedef struct radial_profile {
    double period; /* of the finest ripple that it can have */
    double step;   /* from one radius to the next, starting at 0 */
    int radii, planes;
    double *values; /* by radius, then by plane; the owner frees them */
} radial_profile;

/* The radii of a profile that is known out to `reach`. */
double radial_count(double reach, double period);

/* A profile of zeros. */
conv_status radial_allocate(double reach, double period, int planes, radial_profile *profile,
                            conv_error *error);

/* Adds to `caught`, at each radius, the light that falls on a disk centred there. `light` must be
 * known further out by the disk's radius. */
conv_status radial_catch_in_disk(const radial_profile *light, double disk_radius,
                                 radial_profile *caught, conv_error *error);

/* Refuses a call of the next function that would take too long. */
conv_status radial_check_pixels(double period, const double extent[2], const int size[FILTER_AXES],
                                conv_error *error);

/* Sets the weights of a filter, whose sides are odd and whose pages are the planes, to the light on
 * each pixel. Light beyond `extent` along x or y is left out. */
void radial_catch_in_pixels(const radial_profile *light, const double pixel[2],
                            const double extent[2], conv_filter *filter);

#endif
