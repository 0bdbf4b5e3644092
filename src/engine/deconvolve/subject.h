/* Taking one subject through a solver, tile by tile. */
#ifndef CONV_ENGINE_DECONVOLVE_SUBJECT_H
#define CONV_ENGINE_DECONVOLVE_SUBJECT_H

#include "engine/deconvolve/solver.h"

conv_status subject_deconvolve(const solver *self, const subject *whole, conv_error *error);
conv_status subject_copy_alpha(const solver *self, const subject *whole, conv_error *error);

#endif
