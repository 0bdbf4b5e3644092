/* Converts rows between two ways of storing the same values, through doubles. */
#ifndef CONV_CLI_APPLY_RECODE_H
#define CONV_CLI_APPLY_RECODE_H

#include "io/metadata/metadata.h"

typedef struct recoding {
    /* Only their types, channels, alpha and nodata count. `to` may lack the last channel of
     * `from`; what a mask there hides is then missing. */
    conv_array from, to;
    calibration *maps; /* to = from * scale + offset, for each channel that is not alpha */
} recoding;

typedef struct recoding_counts {
    int64_t clamped, lost; /* the second were missing, and became 0 for want of a nodata value */
} recoding_counts;

/* Whether the rows can stay as they are. */
bool recoding_is_idle(const recoding *recode);

/* Gives a row's `width` pixels with the channels of `to`, mapped, and NaN for what is missing. */
void recoding_load(const recoding *recode, const void *row, int64_t width, double *values);

/* Stores them as the library does its results: integers are rounded and clamped, and a valid sample
 * that would equal the nodata value moves to the next. Overwrites `values`. */
void recoding_store(const recoding *recode, double *values, int64_t width, void *row,
                    recoding_counts *counts);

static inline int array_colours(const conv_array *array) {
    return (int)array->channels - (array->alpha != CONV_ALPHA_NONE);
}

#endif
