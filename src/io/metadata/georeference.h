/* Where a map lies: the contents of a BLOCK_GEOREFERENCE. The coordinate system and any control
 * points are in the BLOCK_GDAL, as the input had them. */
#ifndef CONV_IO_METADATA_GEOREFERENCE_H
#define CONV_IO_METADATA_GEOREFERENCE_H

#include "io/metadata/grid.h"
#include "io/metadata/metadata.h"
#include "io/metadata/units.h"

typedef struct georeference {
    sample_grid grid; /* of the page, in the input */
    bool has_transform;
    /* A pixel's corner is at x = [0] + column * [1] + row * [2], and y likewise from [3]. */
    double transform[6];
    measure unit; /* of x and y */
} georeference;

/* NULL unless the page has a place on the ground. */
static inline georeference *metadata_georeference(const image_metadata *metadata) {
    return (georeference *)metadata_bytes(metadata, BLOCK_GEOREFERENCE)->data;
}

static inline void georeference_move(georeference *place, const sample_grid *grid) {
    place->grid = *grid;
    for (double *world = place->transform; world < place->transform + 6; world += 3)
        for (int axis = AXIS_X; axis <= AXIS_Y; axis++) {
            double step = (double)grid->step[axis];
            world[0] += ((double)grid->origin[axis] + (1 - step) / 2) * world[1 + axis];
            world[1 + axis] *= step;
        }
}

#endif
