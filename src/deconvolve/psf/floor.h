/* What a picture of a bead shows where the bead sends no light. */
#ifndef CONV_DECONVOLVE_PSF_FLOOR_H
#define CONV_DECONVOLVE_PSF_FLOOR_H

#include "filter/filter.h"

/* All 0 for a PSF that has no floor. */
typedef struct psf_floor {
    double pedestal;
    double noise;       /* its standard deviation in one sample */
    double uncertainty; /* that of the pedestal */
} psf_floor;

/* The largest weight is 1 in size. */
conv_status psf_find_floor(const conv_filter *psf, psf_floor *floor, conv_error *error);

#endif
