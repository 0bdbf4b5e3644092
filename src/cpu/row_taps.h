/* Weights along a row, as a level's filter_row() takes them. */
#ifndef CONV_CPU_ROW_TAPS_H
#define CONV_CPU_ROW_TAPS_H

#include "cpu/taps.h"

/* Runs of ROW_RUN taps are summed apart, so that WIDEST_ROW drifts no more than half a LONGEST_RUN.
 * simd/row_sums.h explains the phases and the combs. */
enum { ROW_RUN = 96, WIDEST_ROW = ROW_RUN * (LONGEST_RUN / 2 - ROW_RUN), PHASES = 4 };

enum { MOST_TEETH = 4, ROW_VECTORS_PER_CALL = 4 };

typedef struct row_taps {
    const void *weights; /* reals; a zero is no tap */
    int width;
    int spacing;     /* samples from one tap to the next */
    int comb_period; /* unless 0, so many taps span whole vectors */
    bool has_zeros, in_phases;
} row_taps;

/* The time for one vector of sums, in multiply-adds. */
double row_taps_fmas(const struct simd_level *simd, int width, int spacing);

/* Writes the row's weights times `gain` into `room`. */
row_taps row_taps_write(const struct simd_level *simd, const stencil *row, int spacing, double gain,
                        void *room);

#endif
