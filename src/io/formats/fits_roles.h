/* Tells the images of a FITS file apart by the names that observatories' pipelines give them. */
#ifndef CONV_IO_FORMATS_FITS_ROLES_H
#define CONV_IO_FORMATS_FITS_ROLES_H

#include "io/codec.h"

typedef struct fits_shape {
    int axis_count;
    long long extents[MOST_ARRAY_AXES]; /* the fastest axis first; 0 past the last */
} fits_shape;

/* By its own header. */
image_entry fits_roles_describe(const blob *cards, int number);

/* Finds the measurement that each of the others describes. There will be at least one. */
void fits_roles_settle(image_entry *images, const fits_shape *shapes, int count);

#endif
