/* A long, smooth line of weights, applied by blocks in nearly constant time.
 *
 * Take a block of B outputs, and count its inputs from the first that it needs, so that output i
 * puts weights[j - i] on input j. Input blocks 1 to `blocks` lie under every one of the outputs.
 * There the weights are interpolated, in i and in j, between a few nodes of each block:
 *
 *     moment[b][q] = SUM over j of basis[j][q] * input[b * B + j]         once for each block
 *     local[p]     = SUM over b, q of couplings[b - 1][q][p] * moment[b][q]
 *     output[i]    = SUM over p of basis[i][p] * local[p]  +  the other inputs, summed directly
 *
 * No output depends on a sample outside its own taps, so outliers and NaNs stay local. */
#ifndef CONV_FILTER_MULTIPOLE_H
#define CONV_FILTER_MULTIPOLE_H

#include <stdbool.h>

enum { MOST_NODES = 8, LARGEST_MULTIPOLE_BLOCK = 64 };

/* The blocks that a fit may have. A GPU builds a program for each. */
enum { SHORT_BLOCK = 16, LONG_BLOCK = 32, BLOCK_STEP = 8 };

typedef struct multipole_line {
    const float *weights;
    int length, block, nodes;
} multipole_line;

typedef struct multipole_size {
    int block, nodes;
} multipole_size;

/* The cheapest block and nodes that keep the error bounds; no nodes where none do. */
typedef struct multipole_fit {
    multipole_size to_sum;
    multipole_size to_divide; /* fine enough to match each weight to its own precision */
} multipole_fit;

multipole_fit multipole_find_fit(const float *weights, int length);

/* Whether other blocks and nodes will also do, for weights that have some fit. */
bool multipole_keeps_bounds(const multipole_line *line, bool divides);

static inline int multipole_far_blocks(const multipole_line *line) {
    return line->length / line->block - 1;
}

/* block * nodes numbers; and nodes * nodes for each block, whose first lie `pitch` apart. */
void multipole_write_basis(const multipole_line *line, float *basis);
void multipole_write_couplings(const multipole_line *line, int pitch, float *couplings);

#endif
