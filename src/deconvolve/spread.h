/* How far a PSF spreads its light. */
#ifndef CONV_DECONVOLVE_SPREAD_H
#define CONV_DECONVOLVE_SPREAD_H

#include "filter/filter.h"

/* Along the axis where it is widest. The width is 2.5 deviations for a Gaussian, 3.1 for a disk
 * and 3.5 for a box. */
typedef struct spread {
    double width; /* its sum, over the light in its brightest plane */
    double deviation;
} spread;

spread spread_of(const conv_filter *psf);

/* The PSF without its faint wings, or NULL unless they are half of its volume. They carry only a
 * haze, which any count of iterations takes out alike. */
conv_status spread_core(const conv_filter *psf, conv_filter **core, conv_error *error);

#endif
