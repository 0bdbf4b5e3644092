#include "deconvolve/tiles.h"

#include "base/numbers.h"

/* A cut disturbs the result for about a PSF's side, and faintly for a second one. That of a small
 * PSF reaches further in many iterations, and costs little to cover. */
enum { LEAST_OVERLAP = 24 };

/* The second side is covered if the tiles then hold at most so many times the volume. */
#define AFFORDABLE_REPETITION 2.0

static double estimate_samples(void *user, const int64_t core[AXES]) {
    const tile_grid *grid = user;
    double samples = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        samples *= (double)(core[axis] + 2 * grid->overlap[axis] + grid->psf->size[axis] - 1);
    return samples;
}

/* A core is at least half an overlap long, or the work would grow without end. */
static int64_t cut(int64_t most_samples, int64_t sides, tile_grid *grid) {
    box inside = FIRST_SAMPLE;
    tile_cost cost = {.of = estimate_samples, .user = grid};
    int64_t least[AXES] = {1, 1, 1, 1, 1};
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t halo = grid->psf->size[axis] - 1, extent = grid->extent[axis];
        const int64_t wanted = halo > 0 ? max64(sides * halo, LEAST_OVERLAP) : 0;
        const bool can_cut = extent > 3 * wanted;
        grid->overlap[axis] = can_cut ? wanted : 0;
        inside.along[axis] = (span){grid->overlap[axis], extent - 2 * grid->overlap[axis]};
        cost.halo[axis] = 2 * grid->overlap[axis];
        least[axis] = can_cut ? max64(wanted, 1) : extent;
    }
    grid->cores = tiling_uncut(&inside);
    double samples = tiling_cut_to_fit(&grid->cores, &cost, (double)most_samples, least);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        grid->size[axis] = grid->cores.size[axis] + 2 * grid->overlap[axis];
    return (int64_t)samples;
}

int64_t tiles_cut(const conv_filter *psf, const int64_t extent[FILTER_AXES], int64_t most_samples,
                  tile_grid *grid) {
    grid->psf = psf;
    memcpy(grid->extent, extent, sizeof grid->extent);
    int64_t samples = cut(most_samples, 2, grid);
    double repetition = (double)tile_count(grid);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        repetition *= (double)grid->size[axis] / (double)extent[axis];
    return samples <= most_samples && repetition <= AFFORDABLE_REPETITION
               ? samples
               : cut(most_samples, 1, grid);
}

tile tile_at(const tile_grid *grid, int64_t index) {
    const box core = tiling_at(&grid->cores, index);
    tile found;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const span own = core.along[axis], all = grid->cores.whole.along[axis];
        int64_t first = own.first == all.first ? 0 : own.first;
        int64_t end = span_end(own) == span_end(all) ? grid->extent[axis] : span_end(own);
        found.first[axis] =
            min64(own.first - grid->overlap[axis], grid->extent[axis] - grid->size[axis]);
        found.kept[axis] = (span){first - found.first[axis], end - first};
    }
    return found;
}
