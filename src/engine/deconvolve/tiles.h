/* Cutting a volume into overlapping tiles of one size. */
#ifndef CONV_ENGINE_DECONVOLVE_TILES_H
#define CONV_ENGINE_DECONVOLVE_TILES_H

#include "engine/pieces.h"

typedef struct tile_grid {
    int64_t extent[FILTER_AXES], size[FILTER_AXES], count[FILTER_AXES], overlap[FILTER_AXES];
} tile_grid;

typedef struct tile {
    int64_t first[FILTER_AXES]; /* in the volume */
    span kept[FILTER_AXES];     /* the part that it gives the result, from its own start */
} tile;

/* Cuts until a tile's estimate has at most so many samples. Returns how many it then has, which is
 * more if no cut helps. */
int64_t tiles_cut(const conv_filter *psf, const int64_t extent[FILTER_AXES], int64_t most_samples,
                  tile_grid *grid);

static inline int64_t tile_count(const tile_grid *grid) {
    return grid->count[AXIS_X] * grid->count[AXIS_Y] * grid->count[AXIS_Z];
}

tile tile_at(const tile_grid *grid, int64_t index);

#endif
