/* GeoTIFF's and GDAL's fields, where filtering changes them. */
#ifndef CONV_IO_METADATA_GEOTIFF_H
#define CONV_IO_METADATA_GEOTIFF_H

#include "io/metadata/metadata.h"

enum {
    TAG_PIXEL_SCALE = 33550,
    TAG_TIE_POINTS = 33922,
    TAG_TRANSFORMATION = 34264,
    TAG_GEO_KEYS = 34735,
    TAG_GEO_DOUBLES = 34736,
    TAG_GEO_TEXT = 34737,
    TAG_GDAL_METADATA = 42112,
    TAG_GDAL_NODATA = 42113,
    TAG_RATIONAL_POLYNOMIALS = 50844,
};

/* For a new first pixel, which lies over the old one at x and y. */
void geotiff_move(image_metadata *metadata, double x, double y);

/* Removes the statistics of the unfiltered bands from GDAL's XML. */
conv_status geotiff_remove_statistics(blob *xml, conv_error *error);

#endif
