/* Numbers with units, and what they come to in pixels. */
#ifndef CONV_FILTER_UNITS_H
#define CONV_FILTER_UNITS_H

#include "conv.h"

/* Those of a spacing, and those that only a filter's arguments have. */
typedef enum base_unit {
    UNIT_NONE = CONV_UNIT_NONE,
    UNIT_METRE = CONV_UNIT_METRE,
    UNIT_DEGREE = CONV_UNIT_DEGREE,
    UNIT_PIXEL,
    UNIT_AIRY,
    UNIT_INDEX /* of refraction, for the name of a medium */
} base_unit;

typedef struct quantity {
    double value;
    base_unit unit;
} quantity;

/* If `text` starts with a unit, after any spaces, gives that to the bare number in `number` and
 * returns the bytes that it took. Otherwise returns 0. */
size_t unit_scan(const char *text, quantity *number);

/* Reads a finite number and any unit, or a medium such as "oil", and moves `*text` past that and
 * the spaces around it. Returns false where there is neither. */
bool quantity_scan(const char **text, quantity *number);

/* The error for `text`, which follows a number and is no unit. */
conv_status unit_refuse(const char *text, conv_error *error);

/* The spacing along an axis, or CONV_ERROR_SPACING unless that is known in `unit`. */
conv_status spacing_step(const conv_spacing *spacing, int axis, base_unit unit, double *step,
                         conv_error *error);

/* A length without a unit is in pixels already. */
conv_status length_in_pixels(quantity length, const conv_spacing *spacing, int axis, double *pixels,
                             conv_error *error);

#endif
