/* A filter's non-zero weights, in the order that the register tiles take them. */
#ifndef CONV_CPU_TAPS_H
#define CONV_CPU_TAPS_H

#include "filter/analysis.h"

/* What one vector lane multiplies by: a float, or the integer weights of two adjacent pixels. */
typedef union tap {
    float weight;
    int16_t pair[2];
    int32_t bits;
} tap;

/* A rectangle of taps. Down each of its columns, one loaded sample serves several output rows. */
typedef struct tap_block {
    int left, top, columns, rows;
    bool ends_sum; /* the running sum is set aside after this block, before it can drift */
} tap_block;

typedef struct tap_list {
    tap_block *blocks;
    tap *taps; /* block by block, column by column */
    int count;
    int spacing; /* samples from one column to the next */
    bool has_several_sums;
    float unit; /* what 1 in a pair stands for */
} tap_list;

/* No running sum gets more than `longest_sum` taps. Release the list even after a failure. */
conv_status taps_of_floats(const stencil *filter, int channels, int longest_sum, tap_list *list,
                           conv_error *error);

/* Each weight becomes the nearest multiple of `unit`, which must fit in 16 bits. */
conv_status taps_of_pairs(const stencil *filter, int channels, float unit, tap_list *list,
                          conv_error *error);

void taps_release(tap_list *list);

/* The time for one vector of output, in multiply-adds, when a tap covers `span` pixels. */
double taps_steps(const stencil *filter, int span);

#endif
