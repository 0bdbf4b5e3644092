/* The tiler. A tile is a box of the output, which is worked out from its halo and leaves no seam.
 * Tiles keep work in a cache, under the memory cap, moving to and from a GPU, and open to
 * cancellation; and they are the parts in which a file streams. */
#ifndef CONV_ENGINE_TILER_H
#define CONV_ENGINE_TILER_H

#include "core/box.h"

typedef struct tiling {
    box whole;
    int64_t size[AXES]; /* of each tile but the last along an axis; channels stay together */
} tiling;

/* What a tile costs, such as bytes or milliseconds. */
typedef struct tile_cost {
    double (*of)(void *user, const int64_t size[AXES]);
    void *user;
    int64_t halo[AXES]; /* the further inputs that a tile needs along each axis */
} tile_cost;

/* One tile. */
tiling tiling_uncut(const box *whole);

int64_t tiling_count(const tiling *tiles);

/* In the order of a file: x fastest, then y, the items and z. */
box tiling_at(const tiling *tiles, int64_t index);

/* Into the fewest equal parts that are no longer than this. */
void tiling_set(tiling *tiles, int axis, int64_t longest);

/* Cuts along one axis towards a cost of `most`, but never below `least`. Returns a tile's cost. */
double tiling_cut_along(tiling *tiles, int axis, const tile_cost *cost, double most, int64_t least);

/* Makes one cut, towards that share of the size, where it repeats least work. False if every side
 * is at its `least`, which may be NULL for 1. */
bool tiling_cut_once(tiling *tiles, const int64_t halo[AXES], double share, const int64_t *least);

/* Cuts so until the cost is at most `most`. Returns the cost, which is more if no cut is left. */
double tiling_cut_to_fit(tiling *tiles, const tile_cost *cost, double most, const int64_t *least);

#endif
