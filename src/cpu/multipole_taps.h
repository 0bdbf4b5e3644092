/* A line of weights as lists of taps for the method of filter/multipole.h.
 *
 * The lists give one block of outputs from this table of rows:
 *
 *     head     the block's first `block` inputs
 *     tail     those after the far blocks; they start with the block that will be far next
 *     locals   NODES rows
 *     moments  NODES rows for each far block
 *
 * A line that no block fits has no far blocks, and so is summed directly. */
#ifndef CONV_CPU_MULTIPOLE_TAPS_H
#define CONV_CPU_MULTIPOLE_TAPS_H

#include "cpu/level.h"

enum { NODES = TILE_ROWS };

/* The first takes a table of one block's inputs. The last of these is followed by one more for each
 * TILE_ROWS of outputs. */
enum { MOMENTS_LIST, LOCALS_LIST, FIRST_OUTPUT_LIST };

typedef struct multipole_taps {
    const float *weights;
    int length;
    int block; /* a multiple of TILE_ROWS */
    int far_blocks, tail;
    double gain;
} multipole_taps;

/* The cheapest block that keeps the bounds, or 0. */
int multipole_taps_fit(const float *weights, int length, multipole_fit known, bool divides);

/* `block` is from multipole_taps_fit(). */
multipole_taps multipole_taps_of(const float *weights, int length, int block, double gain);

static inline int multipole_taps_locals_at(const multipole_taps *line) {
    return line->block + line->tail;
}

static inline int multipole_taps_moments_at(const multipole_taps *line) {
    return multipole_taps_locals_at(line) + NODES;
}

static inline int multipole_taps_table_rows(const multipole_taps *line) {
    return multipole_taps_moments_at(line) + NODES * line->far_blocks;
}

/* Multiply-adds for each output. */
double multipole_taps_fmas(const multipole_taps *line);

int64_t multipole_taps_bytes(const multipole_taps *line);

/* Release with taps_release(). */
conv_status multipole_taps_prepare(const device *device, const problem *problem,
                                   const multipole_taps *line, void **lists, conv_error *error);

#endif
