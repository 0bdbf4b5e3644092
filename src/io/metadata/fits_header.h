/* Keeps a FITS header true of a filtered image. */
#ifndef CONV_IO_METADATA_FITS_HEADER_H
#define CONV_IO_METADATA_FITS_HEADER_H

#include "io/metadata/fits_cards.h"

bool fits_header_has_coordinates(const blob *cards);

/* As metadata_forget_unit(). The beam and the photometry go with it. */
bool fits_header_forget_unit(blob *cards);

/* Leaves only what names the image and gives its values their meaning. */
void fits_header_strip(blob *cards);

/* Drops the statistics of the unfiltered pixels, and adds HISTORY. */
conv_status fits_header_record(blob *cards, const char *history, conv_error *error);

#endif
