/* The samples that a search keeps out of the fit, and how well they are predicted. */
#ifndef CONV_DECONVOLVE_HOLES_H
#define CONV_DECONVOLVE_HOLES_H

#include "deconvolve/patches.h"

/* Boxes on a lattice, in every patch. */
typedef struct holes {
    struct hole_axis {
        int64_t first, period, count, side;
    } along[FILTER_AXES];
    int64_t rim;     /* of a hole, which is not scored */
    bool has_points; /* the light is gathered in stars or beads */
    bool are_wider_than_psf;
    int64_t count, samples_each;
    double unit;  /* the largest sample */
    double *kept; /* the scored samples, hole by hole */
    const patch *patches;
} holes;

/* Takes them out of `image`, a host array whose items are the patches. Where that has no room for
 * any, the count is 0. Release them after a failure too. */
conv_status holes_cut(holes *self, const conv_filter *psf, const array *image, const patch *patches,
                      conv_error *error);
void holes_release(holes *self);

/* Each hole's squared error in its `unit`, times its patch's weight. */
void holes_score(const holes *self, const array *predicted, double background, double *errors);

#endif
