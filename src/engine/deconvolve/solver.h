/* Richardson-Lucy for one PSF, with its arrays on one device. */
#ifndef CONV_ENGINE_DECONVOLVE_SOLVER_H
#define CONV_ENGINE_DECONVOLVE_SOLVER_H

#include "engine/deconvolve/task.h"
#include "engine/deconvolve/tiles.h"

/* The first two have a tile's size. The others reach past it, as far as its light can come from. */
typedef enum solver_array {
    IMAGE,
    RATIOS,
    ESTIMATE,
    CORRECTIONS,
    COVERAGES,
    LAST,
    SOLVER_ARRAYS
} solver_array;

typedef struct solver {
    deconvolution *task;
    site *place;
    conv_plan *blur, *adjoint;
    int64_t margin[FILTER_AXES]; /* the place in the estimate under the image's first sample */
    tile_grid grid;
    int64_t plan_memory;
    array arrays[SOLVER_ARRAYS];
    array pages[2]; /* of a tile, on the host */
} solver;

/* Makes the plans and cuts the tiles for `runs` subjects, but allocates nothing. Start from zeros,
 * and release it after a failure too. */
conv_status solver_plan(solver *self, deconvolution *task, const conv_filter *psf, site *place,
                        int64_t runs, conv_error *error);

/* Roughly, for all of those subjects. */
conv_status solver_time(solver *self, double *ms, conv_error *error);

conv_status solver_allocate(solver *self, conv_error *error);
void solver_release(solver *self);

/* Between a host page and the page of an array that starts at `first`. */
conv_status solver_put(const solver *self, const array *page, solver_array to, int64_t z,
                       conv_error *error);
conv_status solver_get(const solver *self, solver_array from, const int64_t first[FILTER_AXES],
                       const array *page, conv_error *error);

/* IMAGE has the samples, and RATIOS a 1 for each valid one. Leaves the result in ESTIMATE. */
conv_status solver_iterate(const solver *self, double mean, conv_error *error);

#endif
