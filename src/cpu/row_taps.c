#include "cpu/row_taps.h"

#include <math.h>

#include "base/numbers.h"
#include "cpu/costs.h"
#include "cpu/level.h"

/* A comb pays once most taps have a partner. */
static int comb_period(const simd_level *simd, int width, int spacing) {
    int period = 1;
    while (period * spacing % simd->lanes != 0)
        period *= 2;
    return 2 * width > 3 * period ? period : 0;
}

static double plain_fmas(const simd_level *simd, int width, int spacing) {
    int period = comb_period(simd, width, spacing);
    double teeth = period ? fmin((double)width / period, MOST_TEETH) : 1;
    return 1 + (width - 1) * (1 + (costs_of(simd)->load_fmas - 1) / teeth);
}

static double phased_fmas(const simd_level *simd, int width, int spacing) {
    if (!simd->shifts_lanes || (PHASES - 1) * spacing > simd->lanes)
        return INFINITY;
    return width + costs_of(simd)->phase_joining_fmas * (double)divide_up(width, ROW_RUN);
}

double row_taps_fmas(const simd_level *simd, int width, int spacing) {
    return fmin(plain_fmas(simd, width, spacing), phased_fmas(simd, width, spacing));
}

row_taps row_taps_write(const simd_level *simd, const stencil *row, int spacing, double gain,
                        void *room) {
    row_taps line = {.weights = room,
                     .width = row->width,
                     .spacing = spacing,
                     .in_phases = phased_fmas(simd, row->width, spacing) <
                                  plain_fmas(simd, row->width, spacing)};
    for (int k = 0; k < row->width; k++) {
        double weight = gain * stencil_weight(row, k);
        line.has_zeros |= weight == 0;
        if (simd->real_size == sizeof(double))
            ((double *)room)[k] = weight;
        else
            ((float *)room)[k] = (float)weight;
    }
    line.comb_period = line.has_zeros ? 0 : comb_period(simd, row->width, spacing);
    return line;
}
