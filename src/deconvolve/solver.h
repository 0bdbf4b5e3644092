/* Richardson-Lucy for one PSF and one shape: a loop over plans.
 *
 * Its arrays lie on the device if they fit there, or else in host memory, or else in a scratch
 * file. Each step goes over the whole of them before the next one starts, so tiles leave no seam.
 */
#ifndef CONV_DECONVOLVE_SOLVER_H
#define CONV_DECONVOLVE_SOLVER_H

#include "deconvolve/deconvolution.h"

/* The first two have the image's size. The others reach as far as its light can come from. */
typedef enum solver_array {
    IMAGE,
    RATIOS,
    ESTIMATE,
    CORRECTIONS,
    COVERAGES,
    LAST,
    SOLVER_ARRAYS
} solver_array;

typedef enum solver_step { MASK, START, COMPARE, UPDATE, BLUR, ADJOINT, SOLVER_STEPS } solver_step;

typedef struct solver {
    deconvolution *call;
    device_handle *handle;
    int64_t runs; /* of each step, as expected */
    conv_plan *plans[SOLVER_STEPS];
    int64_t plan_memory;
    array arrays[SOLVER_ARRAYS];
    bool is_in_file;
    const levels *levels; /* of the current volume */
} solver;

/* Work for a solver. After a device has failed, it starts again on another. */
typedef struct solver_task {
    conv_status (*run)(solver *self, void *user, conv_error *error);
    void *user;
    int64_t size[AXES];          /* of the image, whose items are solved side by side */
    int64_t volumes, iterations; /* in all, roughly */
} solver_task;

conv_status solver_run(deconvolution *call, const solver_task *task, conv_error *error);

/* The device that works on its arrays where they lie. */
device_handle *solver_holder(const solver *self);

/* The part of one of the larger arrays that lies under the image. */
array solver_middle(const solver *self, solver_array which);

/* IMAGE has the samples, with NaN for missing ones. */
conv_status solver_start(solver *self, const levels *found, conv_error *error);

/* The two halves of an iteration, counted from 1. The first leaves A x in RATIOS. After the last
 * iteration, ESTIMATE has the result. */
conv_status solver_predict(const solver *self, conv_error *error);
conv_status solver_correct(const solver *self, int iteration, bool is_last, conv_error *error);

/* After an iteration: leaves A x in RATIOS for the x that would be the result, without momentum. */
conv_status solver_predict_result(const solver *self, conv_error *error);

/* After an iteration: the mean I-divergence of the blurred estimate from the image, on a lattice.
 */
conv_status solver_fit(const solver *self, double *fit, conv_error *error);

/* A level of the caller's, such as the background, in the solver's units. */
static inline double solver_units(const solver *self, double level) {
    return ldexp(level, self->levels->exponent);
}

#endif
