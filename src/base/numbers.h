/* Small integer helpers. */
#ifndef CONV_BASE_NUMBERS_H
#define CONV_BASE_NUMBERS_H

#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define KIB INT64_C(1024)
#define MIB (KIB * KIB)

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

/* For value >= 0 and step > 0. */
static inline int64_t divide_up(int64_t value, int64_t step) {
    return (value + step - 1) / step;
}

static inline int64_t round_up(int64_t value, int64_t step) {
    return divide_up(value, step) * step;
}

#endif
