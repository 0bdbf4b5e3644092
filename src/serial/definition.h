/* The definition of a stage's result in float64, with the room that the error bounds leave. */
#ifndef CONV_SERIAL_DEFINITION_H
#define CONV_SERIAL_DEFINITION_H

#include "serial/rules.h"

typedef enum latitude {
    WITHIN_BOUNDS,
    NOT_FINITE, /* NaN or either infinity: terms may meet an infinity with both signs */
    UNDEFINED   /* the arithmetic's range is exceeded */
} latitude;

/* A sample before it is rounded to the output's type. NaN is also what a missing one is. */
typedef struct expectation {
    latitude kind;
    double value, low, high;
} expectation;

enum { CURVE_STEPS = 32 }; /* roundings in encoding one sample as sRGB */

/* A sum's bound, as a share of SUM|w| * max|in|. */
double error_share(const stage *given);

/* `place` is in the whole input, but its item is the window's. */
expectation definition_at(const rules *how, const int64_t place[AXES], int64_t member);

#endif
