/* Taking all the volumes that share a PSF through a deconvolution. */
#ifndef CONV_DECONVOLVE_VOLUMES_H
#define CONV_DECONVOLVE_VOLUMES_H

#include "deconvolve/deconvolution.h"

/* Those that take this member of a bank, which is the call's current PSF. */
conv_status volumes_deconvolve(deconvolution *call, int64_t member, int64_t members,
                               conv_error *error);

#endif
