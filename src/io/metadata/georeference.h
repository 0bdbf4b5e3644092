/* Where a map lies: the contents of a BLOCK_GEOREFERENCE. The coordinate system and any control
 * points are in the BLOCK_GDAL, as the input had them. */
#ifndef CONV_IO_METADATA_GEOREFERENCE_H
#define CONV_IO_METADATA_GEOREFERENCE_H

#include "io/metadata/metadata.h"

typedef struct georeference {
    double column, row; /* of the input, under the first pixel */
    bool has_transform;
    /* A pixel's corner is at x = [0] + column * [1] + row * [2], and y likewise from [3]. */
    double transform[6];
} georeference;

/* NULL unless the page has a place on the ground. */
static inline georeference *metadata_georeference(const image_metadata *metadata) {
    return (georeference *)metadata_bytes(metadata, BLOCK_GEOREFERENCE)->data;
}

/* For a new first pixel, which lies over the old one at this column and row. */
static inline void georeference_move(georeference *place, double column, double row) {
    place->column += column;
    place->row += row;
    for (double *axis = place->transform; axis < place->transform + 6; axis += 3)
        axis[0] += column * axis[1] + row * axis[2];
}

#endif
