/* How the axes of a .npy or FITS array become pages, and pages become those axes again. */
#ifndef CONV_IO_FORMATS_ARRAY_H
#define CONV_IO_FORMATS_ARRAY_H

#include "io/codec.h"

/* Call after decoder_set_shape(). Refuses an array that is empty or past the limits. */
conv_status array_set_pages(decoder *in, const array_axes *axes, conv_error *error);

/* The input's axes, if it had any. */
array_axes array_output_axes(const image_metadata *metadata);

/* Refuses a page that is not shaped like the first. */
conv_status array_check_page(const encoder *out, const conv_image *first, conv_error *error);

#endif
