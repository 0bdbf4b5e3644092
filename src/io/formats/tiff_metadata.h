/* A TIFF page's metadata, in both directions. */
#ifndef CONV_IO_FORMATS_TIFF_METADATA_H
#define CONV_IO_FORMATS_TIFF_METADATA_H

#include "io/codec.h"
#include "io/metadata/ifd.h"

conv_status tiff_read_metadata(const ifd_file *file, uint64_t directory, image_metadata *metadata,
                               conv_error *error);

/* Comes before a directory is read. Notes whether it makes the file a map and what it holds that
 * will be left out, and refuses fields that do not fit in memory. */
conv_status tiff_survey_fields(decoder *in, const ifd_file *file, uint64_t directory,
                               conv_error *error);

/* Deals with the files that an OME description names, once the first page's metadata is read. */
conv_status tiff_read_file_names(decoder *in, const ifd_file *file, conv_error *error);

/* Adds the fields that describe a page of this shape, and appends the directories that some of them
 * lead to. */
conv_status tiff_write_metadata(const image_metadata *metadata, const conv_image *shape,
                                image_metadata *fields, ifd_builder *to, conv_error *error);

#endif
