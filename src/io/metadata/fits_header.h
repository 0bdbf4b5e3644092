/* The sky coordinates in the cards of a FITS header. */
#ifndef CONV_IO_METADATA_FITS_HEADER_H
#define CONV_IO_METADATA_FITS_HEADER_H

#include "io/metadata/blob.h"

bool fits_header_has_coordinates(const blob *cards);

/* For a new first pixel, which lies over the old x, y and z in `origin`. Axes count from 1. */
void fits_header_move(blob *cards, int z_axis, const int64_t origin[3]);

#endif
