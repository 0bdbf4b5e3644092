/* Whole numbers among weights. */
#ifndef CONV_FILTER_DIVISOR_H
#define CONV_FILTER_DIVISOR_H

#include <math.h>

#include "base/precision.h"

/* Weights count as small integers up to this many units. */
enum { LARGEST_INTEGER = 32767 };

static inline bool is_whole(double value) {
    return fabs(value) >= 0x1p52 || value == (double)(long long)value;
}

/* Euclid's algorithm, which is exact for any floats, whole or not: each is an integer times a power
 * of two. `divisor` is 0 at first. Gives up, with a result under `least`, once it gets there. */
static inline double common_divisor(double divisor, double value, double least) {
    value = fabs(value);
    if (divisor != 0 && value <= LARGEST_INTEGER * divisor &&
        value == (int)(value / divisor) * divisor)
        return divisor;
    while (value != 0) {
        if (value < least)
            return value;
        double rest = fmod(divisor, value);
        divisor = value;
        value = rest;
    }
    return divisor;
}

#endif
