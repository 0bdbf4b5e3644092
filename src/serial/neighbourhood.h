/* The sums over the input that define one sample of a stage's result. */
#ifndef CONV_SERIAL_NEIGHBOURHOOD_H
#define CONV_SERIAL_NEIGHBOURHOOD_H

#include "serial/rules.h"

/* What lies under the filter's rectangle, in one channel. Each sample has a share in the sums: 0 if
 * it is skipped as missing, and otherwise its alpha or 1. */
typedef struct neighbourhood {
    long double sums[CONV_MAX_TERMS];   /* of weight * share * sample, for each part */
    long double shares[CONV_MAX_TERMS]; /* of weight * share */
    double largest, largest_share;      /* finite magnitudes */
    bool has_negative, has_infinity, is_undefined;
    bool may_spread; /* through differences, from a sample that is not finite */
} neighbourhood;

/* `place` is in the whole input, but its item is the window's. */
neighbourhood neighbourhood_at(const rules *how, const int64_t place[AXES], int64_t member);
double sample_under(const rules *how, const int64_t place[AXES]);

static inline bool is_weighed(const rules *how, int64_t channel) {
    return how->weighs_by_alpha && channel != how->alpha_channel;
}

#endif
