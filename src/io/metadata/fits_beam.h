/* The beam of a radio image: the Gaussian by which the sky is already blurred. */
#ifndef CONV_IO_METADATA_FITS_BEAM_H
#define CONV_IO_METADATA_FITS_BEAM_H

#include "io/metadata/metadata.h"

/* Whether the header gives a beam, or values per beam. */
bool fits_beam_matters(const image_metadata *metadata);

/* Widens the beam by a Gaussian whose xx, xy and yy are in pixels; NULL stands for any other
 * filter. Values per beam must then be multiplied by `factor`, which is otherwise left alone.
 * Returns false if the image has such values and its new beam is not known. */
bool fits_beam_blur(image_metadata *metadata, const double covariance[3], double *factor);

#endif
