/* One line of a term, as a list of taps for an axis of a given length. */
#ifndef CONV_CPU_LINE_H
#define CONV_CPU_LINE_H

#include "core/operands.h"
#include "cpu/level.h"

/* A derivative is summed as level_gain * centre + SUM(weight * (sample - centre)), so that the
 * samples' level costs no digits. */
typedef struct line {
    int axis;
    line_tap *taps; /* their offsets count places from the output's, and rise */
    int count;
    int64_t lowest, highest; /* of the offsets that it reads */
    bool on_differences;
    double level_gain;
} line;

/* The offsets that a line along that axis can have. Weights that would reach further join those
 * that meet the same sample at every output, so a short axis needs few taps. */
typedef struct offset_range {
    int64_t lowest, highest;
    int64_t period; /* by which the weights beyond come back; or 0, to the nearest end */
} offset_range;

offset_range line_range(const problem *problem, const operands *operands, int axis);

static inline int64_t offset_count(offset_range range) {
    return range.highest - range.lowest + 1;
}

/* Weights of opposite signs stay apart, so that an infinity under both gives a NaN. */
enum { MOST_TAPS_PER_OFFSET = 2 };

/* The order in which a term's lines run. A derivative goes first, before anything is rounded. */
void line_order(const problem *problem, int term_index, int axes[FILTER_AXES]);

/* A term's lines in that order. The first has nearly all of the term's gain, and a line of one tap
 * has none. Their taps come from `room`, and what is left of that is returned. */
line_tap *lines_of_term(const problem *problem, int term_index,
                        const offset_range ranges[FILTER_AXES], line_tap *room,
                        line lines[FILTER_AXES]);

#endif
