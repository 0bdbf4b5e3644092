/* How the axes of a .npy or FITS array become pages, and pages become those axes again. */
#ifndef CONV_IO_FORMATS_ARRAY_H
#define CONV_IO_FORMATS_ARRAY_H

#include "io/codec.h"

enum { MOST_ARRAY_AXES = 32 };

/* The contents of a BLOCK_ARRAY_SHAPE. */
typedef struct array_axes {
    int64_t leading[MOST_ARRAY_AXES + 1]; /* before a page's own, the slowest first */
    int count, z;                         /* z is among the leading axes, or -1 */
    bool lacks_rows, has_channels;        /* which of a page's own axes are written */
} array_axes;

/* The last leading axis that is longer than 1, or -1. */
int array_default_z(const array_axes *axes);

/* Call after decoder_set_shape(). Refuses an array that is empty or past the limits. */
conv_status array_set_pages(decoder *in, const array_axes *axes, conv_error *error);

/* The input's axes if it had any, and otherwise those of its stack. */
array_axes array_output_axes(const encoder *out, const image_metadata *metadata);

/* Lists all the extents, slowest first, for `pages` pages of `shape`, and returns how many. Frames
 * add an axis in front. Planar channels come before the rows. */
int array_extents(const array_axes *axes, int64_t pages, const conv_image *shape, bool planar,
                  int64_t extents[MOST_ARRAY_AXES + 4]);

/* Refuses a page that is not shaped like the first. */
conv_status array_check_page(const encoder *out, const conv_image *first, conv_error *error);

#endif
