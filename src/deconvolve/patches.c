/* A cell's share of the result's squared error goes roughly with the square of its range. So cells
 * are picked with a chance in that proportion, and weighted by its inverse, which keeps their sum
 * unbiased. The picks are evenly spaced along the cells in order of range: every kind of cell is
 * met, and a few bright stars on an empty sky are all found. */
#include "deconvolve/patches.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "deconvolve/levels.h"

/* The patches' estimates take this share of the volume's, since a search runs past the best count.
 */
#define SHARE_OF_WORK (1.0 / 12)

/* By the number of axes that the PSF spans. Fewer samples in the estimates leave the count to
 * chance, and a shorter patch is mostly edge. */
static const int64_t least_work[] = {1, 16384, 40000, 120000}, least_side[] = {1, 512, 48, 32};
#define MOST_SAMPLES (2 * MIB)

/* The samples of an estimate. */
static double work_of(const conv_filter *psf, const int64_t size[FILTER_AXES]) {
    double samples = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        samples *= (double)(size[axis] + psf->size[axis] - 1);
    return samples;
}

/* A side that nearly spans the volume might as well do so. */
static int64_t fit_side(int64_t side, int64_t extent) {
    return 4 * side >= 3 * extent ? extent : side;
}

void patches_lay_out(const conv_filter *psf, const int64_t extent[FILTER_AXES],
                     int64_t cell[FILTER_AXES], int64_t size[AXES]) {
    const int64_t solved[] = {extent[AXIS_X], extent[AXIS_Y],
                              psf->size[AXIS_Z] > 1 ? extent[AXIS_Z] : 1};
    const int rank = (solved[AXIS_X] > 1) + (solved[AXIS_Y] > 1) + (solved[AXIS_Z] > 1);
    const double whole = work_of(psf, solved) * (double)extent[AXIS_Z] / (double)solved[AXIS_Z];
    const double budget = fmax(SHARE_OF_WORK * whole, (double)least_work[rank]);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        size[axis] = fit_side(work_of(psf, solved) <= (double)least_work[rank] ? solved[axis]
                                                                               : least_side[rank],
                              solved[axis]);
    /* Under a wide PSF they grow towards twice its side, while two of them are within the budget.
     */
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            const int64_t before = size[axis];
            size[axis] = fit_side(cell_side(before + 1), solved[axis]);
            const bool grows = size[axis] > before && before < 2 * (int64_t)(psf->size[axis] - 1) &&
                               2 * work_of(psf, size) <= budget &&
                               4 * size[AXIS_X] * size[AXIS_Y] * size[AXIS_Z] <= MOST_SAMPLES;
            size[axis] = grows ? size[axis] : before;
            has_grown |= grows;
        }
    }
    int64_t cells = 1, samples = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        cell[axis] = cell_side(size[axis]);
        cells *= divide_up(extent[axis], cell[axis]);
        samples *= size[axis];
    }
    const int64_t most = min64(min64(cells, MOST_SAMPLES / samples), MOST_PATCHES);
    size[AXIS_CHANNEL] = 1;
    size[AXIS_ITEM] = max64(min64((int64_t)(budget / work_of(psf, size)), most), 1);
}

typedef struct candidate {
    int64_t index;
    double range;
    double chance; /* up to a common factor */
} candidate;

static int by_falling_range(const void *one, const void *other) {
    const candidate *a = one, *b = other;
    return a->range != b->range ? (a->range < b->range) - (a->range > b->range)
                                : (a->index > b->index) - (a->index < b->index);
}

/* Cells with a huge sample, and empty ones, come last and have no chance. Flat ones have a little.
 */
static void rank_cells(const cell_ranges *cells, candidate *all, int64_t count) {
    histogram ranges = {0};
    for (int64_t k = 0; k < count; k++) {
        all[k] = (candidate){k,
                             sample_load(cells->highest.base, cells->highest.type, k) / 2 -
                                 sample_load(cells->lowest.base, cells->lowest.type, k) / 2,
                             0};
        histogram_add(&ranges, all[k].range);
    }
    const double huge = histogram_huge(&ranges);
    for (int64_t k = 0; k < count; k++)
        all[k].range = all[k].range < huge ? all[k].range : -INFINITY;
    qsort(all, (size_t)count, sizeof *all, by_falling_range);
    for (int64_t k = 0; k < count && all[k].range >= 0; k++) {
        const double share = all[k].range > 0 ? all[k].range / all->range : 0;
        all[k].chance = share * share + 1e-12;
    }
}

/* A cell that the volume's end cuts short moves inwards, and counts for the part that is its own.
 */
static patch patch_at(const array *grid, const int64_t extent[FILTER_AXES],
                      const int64_t size[AXES], int64_t index, double weight) {
    patch made = {FIRST_SAMPLE, weight};
    for (int axis = 0; axis < FILTER_AXES; index /= grid->size[axis++]) {
        const int64_t first = index % grid->size[axis] * size[axis];
        made.place.along[axis] = (span){min64(first, extent[axis] - size[axis]), size[axis]};
        made.weight *= (double)min64(extent[axis] - first, size[axis]) / (double)size[axis];
    }
    return made;
}

conv_status patches_pick(const cell_ranges *cells, const int64_t extent[FILTER_AXES],
                         const int64_t size[AXES], patch *picked, conv_error *error) {
    const array *grid = &cells->lowest;
    const int64_t count = array_samples(grid), wanted = size[AXIS_ITEM];
    candidate *all = malloc((size_t)count * sizeof *all);
    if (!all)
        return OUT_OF_MEMORY(error);
    rank_cells(cells, all, count);
    double spacing = 0;
    int64_t next = 0;
    /* A cell that would be picked more than once stands for itself alone. */
    for (; next < wanted; next++) {
        spacing = 0;
        for (int64_t k = next; k < count; k++)
            spacing += all[k].chance / (double)(wanted - next);
        if (all[next].chance < spacing)
            break;
        picked[next] = patch_at(grid, extent, size, all[next].index, all[next].chance > 0);
    }
    double ahead = spacing / 2;
    for (int64_t k = next; next < wanted; next++) {
        while (k < count - 1 && ahead >= all[k].chance)
            ahead -= all[k++].chance;
        picked[next] = patch_at(grid, extent, size, all[k].index, spacing / all[k].chance);
        ahead += spacing;
    }
    free(all);
    return CONV_OK;
}
