/* Weights in the order that a register tile uses them, over a table of rows. Zeros are left out, so
 * that a NaN under one does no harm. */
#ifndef CONV_CPU_TAPS_H
#define CONV_CPU_TAPS_H

#include "core/backend.h"

/* The output rows that share each load of a sample. */
enum { TILE_ROWS = 6 };

/* What a vector lane multiplies by. */
typedef enum tap_form {
    TAP_REAL,
    TAP_WORDS,  /* the 16-bit weights of two adjacent pixels, for 32-bit sums */
    TAP_BYTES,  /* the 8-bit weights of two adjacent samples, for 16-bit sums */
    TAP_MATRIX, /* a real for each of the tile's rows: see taps_add_row() */
    TAP_FORMS
} tap_form;

/* What follows a block. A running sum is set aside before it can drift. */
typedef enum tap_ending { SUM_GOES_ON, SUM_ENDS, TERM_ENDS } tap_ending;

/* The `rows` of a block whose columns are the next input rows' weights for each output row. */
enum { FULL_MATRIX = 0, MATRIX_WITH_ZEROS = -1 };

/* A matrix calls on the prefetcher once in so many rows. */
enum { MATRIX_ROWS_PER_CALL = 4 };

/* A rectangle of taps: down each column, one loaded sample serves several output rows. */
typedef struct tap_block {
    int left, top; /* in samples, and in the table */
    int columns, rows;
    int first_tap;
    tap_ending ending;
} tap_block;

typedef struct tap_list {
    const struct simd_level *simd;
    const problem *problem;
    tap_form form;
    int longest_sum;
    double unit; /* what 1 in an integer tap stands for */
    int divisor; /* unless 0, 16-bit sums are divided by this and stay integers: see short_sums.h */
    double ones_margin; /* see core/ones.h */

    tap_block *blocks; /* NULL while the list is only counted */
    void *taps;        /* block by block, column by column; each is the size of a real */
    int block_count, tap_count, sum_count;
    int call_count; /* on the prefetcher, for each tile */
    int term_count; /* the result is the hypot of so many terms, or with 0 the sum */
    int spacing;    /* samples from one column to the next */
    double fmas;    /* the time for one vector of sums, in multiply-adds */

    tap_block last; /* these two are for adding to the list */
    int summed;
} tap_list;

/* Weights to add: width * height of a stencil's from `first`, times `gain`. */
typedef struct patch {
    const stencil *weights;
    int64_t first;
    int width, height;
    double gain;
    int left, top; /* in pixels, and in the table */
} patch;

void taps_add(tap_list *list, patch patch);
/* Adds one row of the table to each output row, with a weight of its own. A list that has such rows
 * has nothing else. */
void taps_add_row(tap_list *list, int top, const double weights[TILE_ROWS]);
void taps_end(tap_list *list, tap_ending ending);

/* Writes one of a variant's lists. It may set `form`, `longest_sum`, `unit`, `divisor` and
 * `ones_margin`, and then adds taps and ends them. */
typedef void tap_writer(tap_list *list, int64_t index, const void *argument);

typedef struct tap_source {
    const device *device;
    const problem *problem;
    tap_writer *write;
    const void *argument;
} tap_source;

/* Stores nothing. */
tap_list taps_count(tap_source from, int64_t index);

/* Makes an array of lists, for a variant's prepare() and release(). */
conv_status taps_prepare(tap_source from, int64_t count, void **lists, conv_error *error);
void taps_release(device *device, void *lists);

/* The most that so many lists take, with so many taps among them. */
static inline int64_t taps_bytes(int64_t lists, int64_t taps) {
    return lists * (int64_t)(2 * sizeof(tap_list)) +
           taps * (int64_t)(sizeof(tap_block) + sizeof(double));
}

#endif
