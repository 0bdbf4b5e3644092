/* The text by which a TIFF arranges its pages, whether it is ImageJ's, OME's or tifffile's. */
#ifndef CONV_IO_METADATA_STACK_H
#define CONV_IO_METADATA_STACK_H

#include "io/metadata/metadata.h"

/* Whether it is ImageJ's or OME's, whose samples are intensities whatever their palette. */
bool stack_is_from_microscope(const image_metadata *metadata);

/* The text for an output of this shape; empty if it needs none. Release it after a failure too. */
conv_status stack_describe(const image_metadata *metadata, const conv_image *shape, blob *text,
                           conv_error *error);

#endif
