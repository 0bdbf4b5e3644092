/* A line of weights as lists of taps that apply it by blocks. filter/coarse.h has the method.
 *
 * The lists give one block of outputs from this table of rows:
 *
 *     head     the block's first `block` inputs
 *     tail     those after the far blocks; they start with the block that will be far next
 *     levels   NODES rows
 *     moments  NODES rows for each far block
 *
 * A line that no block fits has no far blocks, and so is summed directly. */
#ifndef CONV_CPU_BLOCK_LINE_H
#define CONV_CPU_BLOCK_LINE_H

#include "cpu/level.h"

enum { NODES = TILE_ROWS };

/* The first takes a table of one block's inputs. The last of these is followed by one more for each
 * TILE_ROWS of outputs. */
enum { MOMENTS_LIST, LEVELS_LIST, FIRST_OUTPUT_LIST };

typedef struct block_line {
    const float *weights;
    int length;
    int block; /* a multiple of TILE_ROWS */
    int far_blocks, tail;
    double gain;
} block_line;

/* The cheapest block that keeps the bounds, or 0. */
int block_line_fit(const float *weights, int length, coarse_fit known, bool divides);

/* `block` is from block_line_fit(). */
block_line block_line_of(const float *weights, int length, int block, double gain);

static inline int block_line_levels_at(const block_line *line) {
    return line->block + line->tail;
}

static inline int block_line_moments_at(const block_line *line) {
    return block_line_levels_at(line) + NODES;
}

static inline int block_line_table_rows(const block_line *line) {
    return block_line_moments_at(line) + NODES * line->far_blocks;
}

/* Multiply-adds for each output. */
double block_line_steps(const block_line *line);

int64_t block_line_bytes(const block_line *line);

/* Release with taps_release(). */
conv_status block_line_prepare(const device *device, const problem *problem, const block_line *line,
                               void **lists, conv_error *error);

#endif
