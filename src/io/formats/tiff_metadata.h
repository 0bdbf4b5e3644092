/* A TIFF page's metadata, in both directions. */
#ifndef CONV_IO_FORMATS_TIFF_METADATA_H
#define CONV_IO_FORMATS_TIFF_METADATA_H

#include "io/codec.h"
#include "io/metadata/ifd.h"

conv_status tiff_read_metadata(const ifd_file *file, uint64_t directory, image_metadata *metadata,
                               conv_error *error);

/* Returns whether the page declares a value for missing samples. */
bool tiff_read_nodata(const ifd_file *file, uint64_t directory, double *nodata);

/* Adds the fields that describe a page of this shape, and appends the directories that some of them
 * lead to. */
conv_status tiff_write_metadata(const image_metadata *metadata, const conv_image *shape,
                                image_metadata *fields, ifd_builder *to, conv_error *error);

#endif
