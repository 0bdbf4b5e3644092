/* The XML by which OME-TIFF describes its images. */
#ifndef CONV_IO_METADATA_OME_H
#define CONV_IO_METADATA_OME_H

#include "io/metadata/axes.h"
#include "io/metadata/blob.h"
#include "io/metadata/grid.h"

/* How many images the text describes: 0 if it is not OME's. */
int64_t ome_images(const blob *xml);

/* The first image's axes, as far as a file of `pages` pages with `samples` samples a pixel holds
 * them. Returns whether those say which page is which in every image. */
bool ome_axes(blob *xml, int64_t pages, int samples, array_axes *axes);

/* That of every image; an axis along which they differ has none. */
conv_spacing ome_spacing(const blob *xml);

/* As metadata_move(), for images that now have `pages` pages each. */
conv_status ome_move(blob *xml, const sample_grid *grid, int64_t pages, conv_error *error);

/* For pages of `samples` interleaved samples, which is `factor` times as many as they had. */
conv_status ome_multiply_samples(blob *xml, int factor, int samples, conv_error *error);

/* For pages of these types, in the host's byte order. Any further pages have the first one's. */
conv_status ome_set_types(blob *xml, const conv_type *types, int64_t pages, conv_error *error);

/* Leaves only the images' axes. */
conv_status ome_strip(blob *xml, conv_error *error);

#endif
