/* The patches on which the count of iterations is tried out: a few of a volume's cells, which stand
 * for all. They depend on the samples and the PSF alone, never on the memory or the device. */
#ifndef CONV_DECONVOLVE_PATCHES_H
#define CONV_DECONVOLVE_PATCHES_H

#include "deconvolve/survey.h"

enum { MOST_PATCHES = 64 };

typedef struct patch {
    box place;
    double weight; /* how many cells it stands for */
} patch;

/* Gives the sides of a cell, and the size of the patches, which are items. */
void patches_lay_out(const conv_filter *psf, const int64_t extent[FILTER_AXES],
                     int64_t cell[FILTER_AXES], int64_t size[AXES]);

conv_status patches_pick(const cell_ranges *cells, const int64_t extent[FILTER_AXES],
                         const int64_t size[AXES], patch *picked, conv_error *error);

#endif
