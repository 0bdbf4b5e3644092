/* How a PSF spreads light along the axis where it is widest. */
#ifndef CONV_DECONVOLVE_SPREAD_H
#define CONV_DECONVOLVE_SPREAD_H

#include "filter/filter.h"

/* The width is 2.5 deviations for a Gaussian, 3.1 for a disk and 3.5 for a box. */
typedef struct spread {
    double width; /* its sum, over the light in its brightest plane */
    double deviation;
} spread;

spread spread_of(const conv_filter *psf);

#endif
