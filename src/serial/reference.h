/* The definition of a problem's result, to the bit. */
#ifndef CONV_SERIAL_REFERENCE_H
#define CONV_SERIAL_REFERENCE_H

#include "core/operands.h"
#include "core/problem.h"

/* Filters a band in host memory with drawn weights, and returns how many colour samples were
 * clamped. */
int64_t reference_filter(const problem *problem, const operands *operands);

#endif
