#include "engine/tiler.h"

#include <assert.h>

#include "base/numbers.h"

/* Short rows are slow, as if each had a halo of so many more samples. */
enum { ROW_OVERHEAD = 64 };

tiling tiling_uncut(const box *whole) {
    tiling tiles = {*whole, {0}};
    for (int axis = 0; axis < AXES; axis++)
        tiles.size[axis] = whole->along[axis].count;
    return tiles;
}

static int64_t count_along(const tiling *tiles, int axis) {
    assert(tiles->size[axis] > 0);
    return divide_up(tiles->whole.along[axis].count, tiles->size[axis]);
}

int64_t tiling_count(const tiling *tiles) {
    int64_t count = 1;
    for (int axis = 0; axis < AXES; axis++)
        count *= count_along(tiles, axis);
    return count;
}

box tiling_at(const tiling *tiles, int64_t index) {
    static const int fastest_first[] = {AXIS_X, AXIS_Y, AXIS_ITEM, AXIS_Z};
    box tile = tiles->whole;
    for (int k = 0; k < COUNT_OF(fastest_first); k++) {
        const int axis = fastest_first[k];
        const int64_t count = count_along(tiles, axis), skipped = index % count * tiles->size[axis];
        tile.along[axis].first += skipped;
        tile.along[axis].count = min64(tiles->size[axis], tile.along[axis].count - skipped);
        index /= count;
    }
    return tile;
}

void tiling_set(tiling *tiles, int axis, int64_t longest) {
    const int64_t whole = tiles->whole.along[axis].count;
    tiles->size[axis] = divide_up(whole, divide_up(whole, max64(longest, 1)));
}

/* By half at most, since a cost need not follow the size. */
static void shrink(tiling *tiles, int axis, double share) {
    const int64_t size = tiles->size[axis];
    tiling_set(tiles, axis, min64((int64_t)ceil((double)size * fmax(share, 0.5)), size - 1));
}

double tiling_cut_along(tiling *tiles, int axis, const tile_cost *cost, double most,
                        int64_t least) {
    double now = cost->of(cost->user, tiles->size);
    while (now > most && tiles->size[axis] >= 2 * least) {
        shrink(tiles, axis, most / now);
        now = cost->of(cost->user, tiles->size);
    }
    return now;
}

bool tiling_cut_once(tiling *tiles, const int64_t halo[AXES], double share, const int64_t *least) {
    static const int outermost_first[] = {AXIS_ITEM, AXIS_Z, AXIS_Y, AXIS_X};
    int chosen = -1;
    double best = 0;
    for (int k = 0; k < COUNT_OF(outermost_first); k++) {
        const int axis = outermost_first[k];
        double spare = (double)(tiles->size[axis] - (least ? least[axis] : 1)) /
                       ((double)halo[axis] + (axis == AXIS_X ? ROW_OVERHEAD : 0.01));
        chosen = spare > best ? axis : chosen;
        best = fmax(best, spare);
    }
    if (chosen >= 0)
        shrink(tiles, chosen, share);
    return chosen >= 0;
}

double tiling_cut_to_fit(tiling *tiles, const tile_cost *cost, double most, const int64_t *least) {
    double now = cost->of(cost->user, tiles->size);
    while (now > most && tiling_cut_once(tiles, cost->halo, fmin(most / now, 0.9), least))
        now = cost->of(cost->user, tiles->size);
    return now;
}
