/* An output cut into tiles that each fill one transform, with the samples that the filter reaches.
 *
 * The weights are real, so a complex transform filters two tiles at once, as its real and imaginary
 * parts. They are the two halves of a pair, which is what one thread takes at a time. */
#ifndef CONV_CPU_FFT_TILING_H
#define CONV_CPU_FFT_TILING_H

#include "core/operands.h"
#include "core/problem.h"

enum {
    HALVES = 2,
    ROW_GROUP = 4 /* rows that are transformed together, so the length along y is a multiple */
};

/* Each is a product of 2, 3 and 5. The one along x is whole vectors, and in a line whole groups of
 * them. */
typedef struct lengths {
    int64_t along[FILTER_AXES];
} lengths;

static inline int64_t lengths_volume(const lengths *size) {
    return size->along[AXIS_X] * size->along[AXIS_Y] * size->along[AXIS_Z];
}

static inline bool lengths_are_line(const lengths *size) {
    return size->along[AXIS_Y] == 1;
}

/* To and from a cost's layout. */
int64_t lengths_pack(const lengths *size);
lengths lengths_unpack(int64_t layout);

typedef struct tiling {
    lengths size;
    int64_t outputs[FILTER_AXES]; /* of a whole tile */
    int64_t inputs[FILTER_AXES];  /* any past the transform's length are a zero border's */
    int64_t across[FILTER_AXES];  /* tiles */
    /* A pair is two tiles of one item, since each takes on the other's rounding. */
    int64_t tiles_per_item, pairs_per_item, pairs;
} tiling;

/* The shortest length at which one tile covers the output along an axis. */
int64_t tiling_whole_length(const problem *problem, const operands *operands, int axis);

/* The most outputs that a tile yields along an axis. `length` is at least the filter's side. */
int64_t tiling_outputs(const problem *problem, const operands *operands, int axis, int64_t length);

tiling tiling_of(const problem *problem, const operands *operands, const lengths *size);

/* The operands of one tile, as a strip takes them. */
operands tiling_tile(const tiling *tiling, const problem *problem, const operands *operands,
                     int64_t index);

#endif
