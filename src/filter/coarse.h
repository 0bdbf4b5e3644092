/* A long, smooth line of weights, applied by blocks in nearly constant time.
 *
 * Take a block of B outputs, and count its inputs from the first that it needs, so that output i
 * puts weights[j - i] on input j. Input blocks 1 to `blocks` lie under every one of the outputs.
 * There the weights are interpolated, in i and in j, between a few nodes of each block:
 *
 *     moment[b][q] = SUM over j of basis[j][q] * input[b * B + j]         once for each block
 *     level[p]     = SUM over b, q of couplings[b - 1][q][p] * moment[b][q]
 *     output[i]    = SUM over p of basis[i][p] * level[p]  +  the other inputs, summed directly
 *
 * No output depends on a sample outside its own taps, so outliers and NaNs stay local. */
#ifndef CONV_FILTER_COARSE_H
#define CONV_FILTER_COARSE_H

#include <stdbool.h>

enum { MOST_NODES = 8, LARGEST_COARSE_BLOCK = 64 };

/* The blocks that a fit may have. A GPU builds a program for each. */
enum { SHORT_BLOCK = 16, LONG_BLOCK = 32, BLOCK_STEP = 8 };

typedef struct coarse_line {
    const float *weights;
    int length, block, nodes;
} coarse_line;

typedef struct coarse_grain {
    int block, nodes;
} coarse_grain;

/* The cheapest block and nodes that keep the error bounds; no nodes where none do. */
typedef struct coarse_fit {
    coarse_grain to_sum;
    coarse_grain to_divide; /* fine enough to match each weight to its own precision */
} coarse_fit;

coarse_fit coarse_find_fit(const float *weights, int length);

/* Whether other blocks and nodes will also do, for weights that have some fit. */
bool coarse_keeps_bounds(const coarse_line *line, bool divides);

static inline int coarse_blocks(const coarse_line *line) {
    return line->length / line->block - 1;
}

/* block * nodes numbers; and nodes * nodes for each block, whose first lie `pitch` apart. */
void coarse_write_basis(const coarse_line *line, float *basis);
void coarse_write_couplings(const coarse_line *line, int pitch, float *couplings);

#endif
