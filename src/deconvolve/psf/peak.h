/* Where a PSF's peak lies. Its floor is gone, and no weight is negative. */
#ifndef CONV_DECONVOLVE_PSF_PEAK_H
#define CONV_DECONVOLVE_PSF_PEAK_H

#include "filter/filter.h"

/* Rolls a peak that is split over opposite faces, as a transform wants it, to the middle. */
conv_status psf_unwrap(conv_filter *psf, bool is_measured, bool *was_wrapped, conv_error *error);

/* Returns whether one peak stands out, and if so gives the anchor for it. A PSF that was not
 * measured keeps its anchor along an axis on which it is lopsided rather than shifted. */
bool psf_find_anchor(const conv_filter *psf, bool is_measured, int anchor[FILTER_AXES]);

#endif
