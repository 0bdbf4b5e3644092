/* What the two kernels for boxes share. */
#ifndef CONV_CPU_VARIANTS_BOX_H
#define CONV_CPU_VARIANTS_BOX_H

#include "cpu/variants/variants.h"

/* Why the filter is no box, or NULL. */
const char *box_refusal(const problem *problem);

double box_weight(const problem *problem);

/* The count of taps, for a mean into floats: dividing by it keeps a flat image flat. Otherwise 0.
 */
double box_divisor(const problem *problem);

#endif
