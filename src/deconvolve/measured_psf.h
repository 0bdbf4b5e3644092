/* From the picture of a bead or a star to a PSF. */
#ifndef CONV_DECONVOLVE_MEASURED_PSF_H
#define CONV_DECONVOLVE_MEASURED_PSF_H

#include "filter/filter.h"

enum { PSF_NOTE_SIZE = 200 };

/* `measured` is no bank. Where there is nothing to do, `*prepared` is NULL and the note is empty;
 * so too where its negative weights are no mere noise, which makes it no PSF. Otherwise the new
 * filter has no negative weight, its anchor is the one to use, and the note says what was done.
 * With `keeps_anchor`, no weight moves and the anchor stays. */
conv_status psf_prepare(const conv_filter *measured, bool keeps_anchor, conv_filter **prepared,
                        char note[PSF_NOTE_SIZE], conv_error *error);

#endif
