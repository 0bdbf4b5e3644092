/* Numbers in float32 or float64 arithmetic. */
#ifndef CONV_BASE_PRECISION_H
#define CONV_BASE_PRECISION_H

#include <stdbool.h>

/* A number as the arithmetic holds it. gcc 12.2 drops two plain casts to float that stand side by
 * side, when it makes one vector of them. */
static inline double as_held(double value, bool precise) {
    if (precise)
        return value;
    volatile float rounded = (float)value;
    return rounded;
}

#endif
