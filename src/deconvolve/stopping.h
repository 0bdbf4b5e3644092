/* Finding the count of iterations from the data. */
#ifndef CONV_DECONVOLVE_STOPPING_H
#define CONV_DECONVOLVE_STOPPING_H

#include "deconvolve/patches.h"
#include "deconvolve/solver.h"

enum { MOST_FOUND_ITERATIONS = 200 };

/* The solver has the size of the patches, one for each of its items. */
conv_status stopping_find(solver *self, const volume *whole, const levels *found,
                          const patch *patches, int *iterations, conv_error *error);

#endif
