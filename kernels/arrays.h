/* The correlation of two arrays of reals, of which one serves as weights. The host and the device
 * both compile this file. Along each of three axes, and on each page,
 *
 *     out[i] = SUM(weights[k] * samples[origin + i + k])
 *
 * Weights that learn take this way, and so does their gradient, in which the weights are as large
 * as an image and the output is as small as a filter. */
#ifndef CONV_KERNELS_ARRAYS_H
#define CONV_KERNELS_ARRAYS_H

enum { SAMPLES_VIEW, WEIGHTS_VIEW, OUT_VIEW, ARRAYS_VIEWS };

/* Pages are counted along the channels, the items and any axis along which the weights vary. */
enum { PAGE_AXES = 5 };

typedef struct arrays_view {
    int64_t offset, strides[3], page_strides[PAGE_AXES]; /* bytes */
    int size[4];                                         /* the last is not used */
} arrays_view;

typedef struct arrays_frame {
    arrays_view views[ARRAYS_VIEWS];
    int64_t page_count;
    int pages[PAGE_AXES], origin[3];
    int border, is_precise;
} arrays_frame;

/* A GPU thread makes ARRAYS_RUN neighbouring outputs, from up to ARRAYS_SEGMENT taps at a time. */
enum { ARRAYS_THREADS = 256, ARRAYS_RUN = 8, ARRAYS_SEGMENT = 64, ARRAYS_LOCAL_BYTES = 32000 };

/* A group makes a tile of outputs from one part of the blocks that the weights are cut into. */
typedef struct arrays_tiling {
    int64_t first_plane; /* of this launch, as is the first of each plane's groups */
    int tile[2], tiles[2], block[2], blocks[2];
    int samples_pitch, weights_pitch; /* in local memory */
    int first_group, parts;           /* of several, each is stored in scratch memory */
} arrays_tiling;

/* Tiles for transforms, one for each of some planes of the output. */
typedef struct arrays_batch {
    int64_t first_plane;
    unsigned width, height, count, unused; /* the samples of them all */
} arrays_batch;

#endif
