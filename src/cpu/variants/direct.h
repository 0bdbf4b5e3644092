/* What the variants that sum every tap on register tiles share. They prepare a list of taps for
 * each member of a bank. */
#ifndef CONV_CPU_VARIANTS_DIRECT_H
#define CONV_CPU_VARIANTS_DIRECT_H

#include "cpu/ring.h"
#include "cpu/variants/variants.h"

extern const strip_method direct_method;

/* Adds a member's weights, times `gain`, and ends the list. */
void direct_write(tap_list *list, int64_t member, double gain);

const char *direct_refusal(const device *device, const problem *problem, const operands *operands);

cost direct_estimate(tap_source taps, const operands *operands);

#endif
