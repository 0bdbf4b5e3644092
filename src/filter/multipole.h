/* A long, smooth line of weights in nearly constant time, by a fast multipole method of one level.
 *
 * Cut the outputs and the inputs into blocks of B, and count inputs from the first that a block of
 * outputs needs, so that output i puts weights[j - i] on input j:
 *
 *     inputs     | block 0 | block 1 | ... | block F | the rest |
 *     output 0   [---------------- weights ---------------]
 *     output B-1          [---------------- weights ---------------]
 *                   near   |<-------- far -------->|   near
 *
 * Near inputs, where the line ends, are summed directly. A far block lies under every one of the
 * outputs, and its B x B weights are smooth in i and in j. So they are interpolated between a few
 * nodes of each block, with Lagrange's basis:
 *
 *     weights[b * B + j - i]  ~  SUM over p, q of basis[i][p] * coupling[b][q][p] * basis[j][q]
 *     coupling[b][q][p]       =  weights[b * B + node[q] - node[p]]
 *
 * and the sum falls into three short ones, the first of which all blocks of outputs share:
 *
 *     moment[b][q] = SUM over j of basis[j][q] * input[b * B + j]
 *     local[p]     = SUM over b, q of coupling[b][q][p] * moment[b][q]
 *     output[i]    = SUM over p of basis[i][p] * local[p]  +  the near inputs
 *
 * With n nodes, an output takes about B + 2 * n + length * (n / B)^2 products. Unlike a recursive
 * filter's, it depends on no sample outside its own taps, so outliers and NaNs stay local. */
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
