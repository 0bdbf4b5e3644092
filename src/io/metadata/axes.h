/* How the pages of a file make up an array. */
#ifndef CONV_IO_METADATA_AXES_H
#define CONV_IO_METADATA_AXES_H

#include "conv.h"

enum { MOST_ARRAY_AXES = 32 };

/* The contents of a BLOCK_ARRAY_SHAPE. */
typedef struct array_axes {
    /* The axes before a page's own, the slowest first. A letter is tifffile's: Q if unknown. */
    int64_t leading[MOST_ARRAY_AXES + 1];
    char letters[MOST_ARRAY_AXES + 2];
    int count;
    bool lacks_rows, has_channels; /* which of a page's own axes are written */
} array_axes;

/* Page p has z = p / z_step % depth, and channel p / channel_step % channels. So the file is groups
 * of depth * z_step pages, and each group is z_step volumes whose pages take turns. */
typedef struct stack_layout {
    int64_t depth, z_step;
    int64_t channels, channel_step; /* 1 channel where the pages are not channels */
} stack_layout;

/* Adds an axis that is faster than the others. */
void axes_append(array_axes *axes, char letter, int64_t extent);

/* The index of Z, or else of the last unknown axis that is longer than 1; or -1. */
int axes_z(const array_axes *axes);

/* The product of the leading extents, or INT64_MAX if that is more. */
int64_t axes_pages(const array_axes *axes);

stack_layout axes_stack(const array_axes *axes);

/* Lists all the extents, slowest first, for `pages` pages of `shape`, and returns how many. Frames
 * add an axis in front. Planar channels come before the rows. */
int axes_extents(const array_axes *axes, int64_t pages, const conv_image *shape, bool planar,
                 int64_t extents[MOST_ARRAY_AXES + 4]);

#endif
