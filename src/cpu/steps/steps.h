/* The load and finish steps, compiled again for the levels above the baseline. */
#ifndef CONV_CPU_STEPS_STEPS_H
#define CONV_CPU_STEPS_STEPS_H

#include "core/step.h"

step_rows_fn avx2_step_rows, avx2_step_rows_in_doubles;
step_rows_fn avx512_step_rows, avx512_step_rows_in_doubles;

#endif
