/* Cutting a volume into overlapping tiles of one size. The tiler cuts what is left inside an
 * overlap from each end, and each of its tiles grows by that overlap on every side. */
#ifndef CONV_DECONVOLVE_TILES_H
#define CONV_DECONVOLVE_TILES_H

#include "engine/tiler.h"
#include "filter/filter.h"

typedef struct tile_grid {
    const conv_filter *psf;
    tiling cores;
    int64_t extent[FILTER_AXES], size[FILTER_AXES], overlap[FILTER_AXES];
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
    return tiling_count(&grid->cores);
}

tile tile_at(const tile_grid *grid, int64_t index);

#endif
