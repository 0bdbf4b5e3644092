/* Keeps a page's metadata true of what is made from the page. */
#ifndef CONV_IO_METADATA_UPDATE_H
#define CONV_IO_METADATA_UPDATE_H

#include "io/metadata/grid.h"
#include "io/metadata/metadata.h"

/* Erases all that would still show or measure the unfiltered picture, and describes the picture as
 * turned upright. `is_oriented` says that the file gave an orientation. */
conv_status metadata_clean(image_metadata *metadata, bool is_oriented, bool swaps_axes,
                           conv_error *error);

/* Leaves only what gives the pixels their meaning: colour description, calibration, unit, axes and
 * nodata. */
conv_status metadata_strip(image_metadata *metadata, conv_error *error);

/* For a first page that will stand for all `pages`. tifffile's shape may be that of only some. */
void metadata_cover_stack(image_metadata *metadata, int64_t pages);

/* Makes the metadata describe an output of this shape, whose samples lie on that grid. */
conv_status metadata_move(image_metadata *metadata, const conv_image *shape,
                          const sample_grid *grid, conv_error *error);

/* For values that a formula has made from the page's: takes away what names their unit or range.
 * Returns whether there was a unit. */
bool metadata_forget_unit(image_metadata *metadata);

/* Whether the readers of such a TIFF want several measurements as pages, and not as samples. */
bool metadata_pages_channels(const image_metadata *metadata);

/* Describes an output of this shape, which has `factor` results for each colour of the page. They
 * are its samples, or `as_pages` every sample is a page. Call it after metadata_move(). */
conv_status metadata_multiply_channels(image_metadata *metadata, const conv_image *shape,
                                       int factor, bool as_pages, conv_error *error);

#endif
