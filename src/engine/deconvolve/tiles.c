#include "engine/deconvolve/tiles.h"

#include "base/numbers.h"

/* A cut disturbs the result for about a PSF's side, and faintly for a second one. That of a small
 * PSF reaches further in many iterations, and costs little to cover. */
enum { LEAST_OVERLAP = 24 };

/* The second side is covered if the tiles then hold at most so many times the volume. */
#define AFFORDABLE_REPETITION 2.0

/* A tile keeps at least this share of an overlap, or the work would grow without end. */
enum { OVERLAPS_PER_CORE = 2 };

static int64_t size_for(const tile_grid *grid, int axis, int64_t count) {
    int64_t overlaps = 2 * (count - 1) * grid->overlap[axis];
    return min64(divide_up(grid->extent[axis] + overlaps, count), grid->extent[axis]);
}

static int64_t estimate_samples(const conv_filter *psf, const tile_grid *grid) {
    int64_t samples = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        samples *= grid->size[axis] + psf->size[axis] - 1;
    return samples;
}

static int64_t cut(const conv_filter *psf, const int64_t extent[FILTER_AXES], int64_t most_samples,
                   int64_t sides, tile_grid *grid) {
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        grid->size[axis] = grid->extent[axis] = extent[axis];
        grid->count[axis] = 1;
        grid->overlap[axis] =
            psf->size[axis] > 1 ? max64(sides * (psf->size[axis] - 1), LEAST_OVERLAP) : 0;
    }
    while (estimate_samples(psf, grid) > most_samples) {
        int chosen = -1;
        double best = 0;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            int64_t size = size_for(grid, axis, grid->count[axis] + 1),
                    overlap = grid->overlap[axis];
            double spare = (double)(size - 2 * overlap) / (double)(overlap + 1);
            if (grid->size[axis] > 1 && spare * OVERLAPS_PER_CORE >= 1 && spare > best) {
                chosen = axis;
                best = spare;
            }
        }
        if (chosen < 0)
            break;
        grid->size[chosen] = size_for(grid, chosen, ++grid->count[chosen]);
    }
    return estimate_samples(psf, grid);
}

int64_t tiles_cut(const conv_filter *psf, const int64_t extent[FILTER_AXES], int64_t most_samples,
                  tile_grid *grid) {
    int64_t samples = cut(psf, extent, most_samples, 2, grid);
    double repetition = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        repetition *= (double)(grid->count[axis] * grid->size[axis]) / (double)extent[axis];
    return samples <= most_samples && repetition <= AFFORDABLE_REPETITION
               ? samples
               : cut(psf, extent, most_samples, 1, grid);
}

static int64_t start_of(const tile_grid *grid, int axis, int64_t number) {
    return (grid->extent[axis] - grid->size[axis]) * number / max64(grid->count[axis] - 1, 1);
}

/* The middle of what a tile shares with the one before it. */
static int64_t seam_before(const tile_grid *grid, int axis, int64_t number) {
    if (number == 0 || number == grid->count[axis])
        return number ? grid->extent[axis] : 0;
    return (start_of(grid, axis, number) + start_of(grid, axis, number - 1) + grid->size[axis]) / 2;
}

tile tile_at(const tile_grid *grid, int64_t index) {
    tile found;
    for (int axis = 0; axis < FILTER_AXES; index /= grid->count[axis++]) {
        int64_t number = index % grid->count[axis], seam = seam_before(grid, axis, number);
        found.first[axis] = start_of(grid, axis, number);
        found.kept[axis] =
            (span){seam - found.first[axis], seam_before(grid, axis, number + 1) - seam};
    }
    return found;
}
