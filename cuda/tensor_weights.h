/* Weights for 8-bit matrix instructions: split into bytes, and laid out as band matrices. */
#ifndef CONV_CUDA_TENSOR_WEIGHTS_H
#define CONV_CUDA_TENSOR_WEIGHTS_H

#include "filter/analysis.h"

/* The share of the error bound that rounding the weights may use. The sums themselves are exact,
 * which leaves only the few roundings that join and scale them. */
#define SPLIT_ERROR_BUDGET (ERROR_BOUND - 1e-6)

enum {
    MOST_PARTS = 3,
    BAND_OUTPUTS = 16, /* neighbouring pixels that share one window */
    BAND_WINDOW = 32,  /* the pixels in one slice of a window */
    BAND_LANES = 32,
    BAND_LANE_BYTES = 16
};

/* A weight is taken as unit * (part 0 + 256 * part 1 + ...), where each part is one byte. */
typedef struct weight_split {
    int parts; /* 0 when no split keeps the error bound */
    bool is_signed;
    double unit;
} weight_split;

/* The fewest parts that keep the bound for any pixels in 0..255, and whole weights exact. */
weight_split tensor_split(const analysis *filter, double scale);

int tensor_part(const weight_split *split, float weight, int part);

/* The pixels from the start of a window to its first output. */
int tensor_window_lead(const stencil *filter);

int tensor_window_slices(const stencil *filter);

/* For each slice, filter row, part and lane, the lane's bytes of two B matrices of mma.m16n8k32.
 * The first makes outputs 0, 1, 4, 5, ... of a window, and the second 2, 3, 6, 7, ... */
size_t tensor_bands_size(const stencil *filter, const weight_split *split);
void tensor_fill_bands(const stencil *filter, const weight_split *split, uint8_t *bands);

#endif
