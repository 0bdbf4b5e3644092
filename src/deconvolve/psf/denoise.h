/* Telling a bead's light from a camera's noise. */
#ifndef CONV_DECONVOLVE_PSF_DENOISE_H
#define CONV_DECONVOLVE_PSF_DENOISE_H

#include "deconvolve/psf/floor.h"

/* The pedestal is already off. Leaves the light that stands out of the noise, and none under 0. */
conv_status psf_denoise(conv_filter *psf, psf_floor floor, conv_error *error);

#endif
