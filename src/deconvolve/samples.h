/* Moving samples between the caller's arrays and a solver's. */
#ifndef CONV_DECONVOLVE_SAMPLES_H
#define CONV_DECONVOLVE_SAMPLES_H

#include "deconvolve/solver.h"

/* Into one item of IMAGE. Missing samples become NaN, and those that the lift leaves negative 0. */
conv_status samples_load(const solver *self, const volume *part, const levels *found, int64_t item,
                         conv_error *error);

/* From ESTIMATE. It overwrites the solver's other arrays. */
conv_status samples_store(const solver *self, const volume *part, conv_error *error);

/* Alpha keeps its meaning in another type. */
conv_status samples_copy_alpha(deconvolution *call, const volume *alpha, conv_error *error);

#endif
