#include "cpu/row_taps.h"

#include <math.h>

#include "base/numbers.h"
#include "cpu/level.h"

/* Clearing the phases' sums, shifting them and adding them up, for each run. */
#define JOINING_STEPS 9.0

static double plain_steps(const simd_level *simd, int width) {
    return 1 + (width - 1) * simd->load_steps;
}

static double phased_steps(const simd_level *simd, int width, int spacing) {
    if (!simd->shifts_lanes || (PHASES - 1) * spacing > simd->lanes)
        return INFINITY;
    return width + JOINING_STEPS * (double)divide_up(width, ROW_RUN);
}

double row_taps_steps(const simd_level *simd, int width, int spacing) {
    return fmin(plain_steps(simd, width), phased_steps(simd, width, spacing));
}

row_taps row_taps_write(const simd_level *simd, const stencil *row, int spacing, double gain,
                        void *room) {
    row_taps line = {.weights = room,
                     .width = row->width,
                     .spacing = spacing,
                     .in_phases =
                         phased_steps(simd, row->width, spacing) < plain_steps(simd, row->width)};
    for (int k = 0; k < row->width; k++) {
        double weight = gain * stencil_weight(row, k);
        line.has_zeros |= weight == 0;
        if (simd->real_size == sizeof(double))
            ((double *)room)[k] = weight;
        else
            ((float *)room)[k] = (float)weight;
    }
    return line;
}
