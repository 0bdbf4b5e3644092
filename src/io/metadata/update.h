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

#endif
