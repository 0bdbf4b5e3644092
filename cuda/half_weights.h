/* Weights for half-precision matrix instructions: split in two, and laid out as band matrices. */
#ifndef CONV_CUDA_HALF_WEIGHTS_H
#define CONV_CUDA_HALF_WEIGHTS_H

#include "filter/analysis.h"

enum { HALF_BLOCK = 8, HALVES_PER_LANE = 8, HALVES_PER_BAND = 32 * HALVES_PER_LANE };

/* A tile waits in registers while its peak is found, which limits the filter's size. */
enum { LARGEST_HALF_SIDE = 41 };

/* A weight is taken as 2^exponent * (high + low), which is right to 22 bits of the largest. */
typedef struct half_split {
    int exponent;
    bool has_low; /* false when the high halves alone are exact */
} half_split;

half_split half_split_for(const stencil *filter);

/* The pixels from the start of a window to its first output, and its length in blocks. */
int half_window_lead(const stencil *filter);
int half_window_blocks(const stencil *filter);

/* A band for each pair of blocks and filter row, then for an odd last block, one for each pair of
 * rows. Each holds two B matrices of mma.m16n8k16, the high and the low, lane by lane. */
int half_band_count(const stencil *filter);
void half_fill_bands(const stencil *filter, uint16_t *bands);

#endif
