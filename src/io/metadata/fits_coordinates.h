/* The cards that say where a FITS image's pixels lie. Axes count from 1. */
#ifndef CONV_IO_METADATA_FITS_COORDINATES_H
#define CONV_IO_METADATA_FITS_COORDINATES_H

#include "io/metadata/fits_cards.h"
#include "io/metadata/grid.h"

/* The degrees along world axis i for a pixel along axis j, both 1 or 2; or NaN. */
double fits_coordinates_degrees(const blob *cards, int i, int j);

conv_spacing fits_coordinates_spacing(const blob *cards, int z_axis);

/* Adds the cards that give the first `axes` that spacing. */
conv_status fits_coordinates_describe(const conv_spacing *spacing, int axes, blob *cards,
                                      conv_error *error);

/* Makes the cards true of an output of this shape. Their NAXIS1 and NAXIS2 are the input's. */
conv_status fits_coordinates_move(blob *cards, int z_axis, const conv_image *shape,
                                  const sample_grid *grid, conv_error *error);

/* Makes room for a new third axis, which has no coordinates. */
conv_status fits_coordinates_insert_axis(blob *cards, conv_error *error);

#endif
