/* The image of a point under a microscope's objective. Lengths are in metres. */
#ifndef CONV_FILTER_OPTICS_DIFFRACTION_H
#define CONV_FILTER_OPTICS_DIFFRACTION_H

#include "filter/optics/radial.h"

/* Light of one colour, between a point and an objective. */
typedef struct beam {
    double wavelength;        /* in a vacuum */
    double aperture;          /* numerical; under `immersion` */
    double immersion, sample; /* refractive indices */
    double depth;             /* of the point, past the coverslip */
} beam;

/* Where the objective is focused, counted from the coverslip into the sample. */
typedef struct focal_planes {
    double first, step;
    int count;
} focal_planes;

/* From a perfect focus to the first dark ring, and to the first dark point on the axis. */
double beam_airy_radius(const beam *light);
double beam_focal_depth(const beam *light);

/* Of the finest ripple across the image. */
double beam_period(const beam *light);

/* The focus lies between these two. */
void beam_focus_range(const beam *light, double *nearest, double *farthest);

/* The intensity out to `reach` from the axis, in no particular unit. An image that would take over
 * a few seconds is refused at once. The caller frees the values, also after a failure. */
conv_status beam_image(const beam *light, focal_planes planes, double reach, radial_profile *image,
                       conv_error *error);

#endif
