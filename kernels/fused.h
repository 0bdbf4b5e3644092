/* What the host passes to fused.cl. Both sides compile this file, after pointwise.h. */
#ifndef CONV_KERNELS_FUSED_H
#define CONV_KERNELS_FUSED_H

enum { MOST_SUMS = 12 /* of each kind */, MOST_PLACEMENTS = 8, LONGEST_SHIFT = 2 };

/* The rows that a thread finishes together. */
enum { FUSED_ROWS_AT_ONCE = 4 };

/* In place of a border, and of a sum's first position. */
enum { NO_BORDER = -1, COPY = -1 };

/* In place of a view's placement: for a load of the store section, and for a store. */
enum { OUTPUTS_OWN = 0, STORED = -1 };

/* How a launch's outputs lie over a value that it sums. Along each axis, output i lies over place
 * `start + step * i`, and a tap past the value's extent takes its border. */
typedef struct axis_placement {
    int start, step, extent, border;
} axis_placement;

typedef struct sum_placement {
    axis_placement along[3];
} sum_placement;

/* In all of it, y is the axis of the columns. The weights follow it. */
typedef struct fused_frame {
    pointwise_view views[MOST_VIEWS];
    real_bits constants[MOST_CONSTANTS];
    sum_placement placements[MOST_PLACEMENTS]; /* the first is that of the outputs themselves */
    int across, down, deep;                    /* the tiles of an item */
    int channels;
} fused_frame;

#endif
