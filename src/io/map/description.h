/* What GDAL says of a map besides its pixels, on its way from the input to the output. */
#ifndef CONV_IO_MAP_DESCRIPTION_H
#define CONV_IO_MAP_DESCRIPTION_H

#include "io/map/gdal.h"

/* Adds the BLOCK_GDAL, which is a VRT with no sources, and any BLOCK_GEOREFERENCE. The VRT
 * describes the first `bands` bands. Statistics, and all else that the filter makes untrue, are
 * left out. */
conv_status description_read(gdal_dataset *dataset, int bands, image_metadata *metadata,
                             conv_error *error);

/* Gives a dataset of this type those blocks, and the page's nodata value and calibration. */
conv_status description_write(const image_metadata *metadata, conv_type type, gdal_dataset *dataset,
                              conv_error *error);

#endif
