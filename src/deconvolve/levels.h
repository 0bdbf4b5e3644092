/* A volume's levels. None depends on the samples' unit, and none that shapes the result depends on
 * a few samples that are far from all others, such as a fill value. */
#ifndef CONV_DECONVOLVE_LEVELS_H
#define CONV_DECONVOLVE_LEVELS_H

#include "deconvolve/deconvolution.h"

/* `lattice` is a packed host array, and may hold NaN. The extremes are those of the whole. */
levels levels_of(const array *lattice, double lowest, double highest, conv_type real);

/* How many positive numbers lie in each octave. Start from zeros. */
enum { LOWEST_OCTAVE = -1074, OCTAVES = 2099 };
typedef struct histogram {
    int64_t total;
    int counts[OCTAVES];
} histogram;

/* Passes over a number that is not positive and finite. */
void histogram_add(histogram *self, double value);

/* Numbers from this one up are huge: a wide gap parts them from the median and all that follow. */
double histogram_huge(const histogram *self);

#endif
