/* The point-spread function of conv deconvolve. */
#ifndef CONV_CLI_DECONVOLVE_PSF_H
#define CONV_CLI_DECONVOLVE_PSF_H

#include "conv.h"

typedef struct psf {
    conv_filter *whole; /* a bank, if its image has channels */
    int64_t channels;
    conv_filter **of_channel; /* then each of them alone; or NULL */
} psf;

/* Takes `whole`, and notes a peak that is far from the anchor, where -1 is the centre. Release it
 * after a failure too. */
conv_status psf_study(psf *psf, const int anchor[3], conv_error *error);
void psf_release(psf *psf);

#endif
