/* What the variants that sum 8-bit pixels in 16 bits share. */
#ifndef CONV_CPU_VARIANTS_SHORT_H
#define CONV_CPU_VARIANTS_SHORT_H

#include "cpu/variants/variants.h"

/* Why the sums would not be exact in 16 bits, or NULL. */
const char *short_refusal(const device *device, const problem *problem);

/* Each weight times the scale is a small integer over this. It is 0 where there is no such number,
 * and the sums have to be finished as floats. */
int short_divisor(const problem *problem);

#endif
