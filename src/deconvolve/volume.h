/* Taking one volume through a solver, tile by tile. */
#ifndef CONV_DECONVOLVE_VOLUME_H
#define CONV_DECONVOLVE_VOLUME_H

#include "deconvolve/solver.h"

conv_status volume_deconvolve(const solver *self, const volume *whole, conv_error *error);
conv_status volume_copy_alpha(const solver *self, const volume *whole, conv_error *error);

#endif
