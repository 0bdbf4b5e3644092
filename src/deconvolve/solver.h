/* Richardson-Lucy for one PSF: a loop over plans, with its arrays on one device. */
#ifndef CONV_DECONVOLVE_SOLVER_H
#define CONV_DECONVOLVE_SOLVER_H

#include "deconvolve/deconvolution.h"
#include "deconvolve/tiles.h"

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

typedef enum solver_plan_kind {
    START,
    BLUR,
    COMPARE,
    ADJOINT,
    UPDATE,
    SOLVER_PLANS
} solver_plan_kind;

typedef struct solver {
    deconvolution *call;
    device_handle *handle;
    conv_plan *plans[SOLVER_PLANS];
    int64_t margin[FILTER_AXES]; /* the place in the estimate under the image's first sample */
    tile_grid grid;
    int64_t plan_memory;
    array arrays[SOLVER_ARRAYS];
    array pages[2]; /* of a tile, on the host */
} solver;

/* Makes the plans and cuts the tiles for `runs` volumes, but allocates nothing. Start from zeros,
 * and release it after a failure too. */
conv_status solver_plan(solver *self, deconvolution *call, const conv_filter *psf,
                        device_handle *handle, int64_t runs, conv_error *error);

/* Roughly, for all of those volumes. */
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
