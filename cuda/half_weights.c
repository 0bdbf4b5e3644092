#include "cuda/half_weights.h"

#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "kernels/halves.h"

enum { PEAK_EXPONENT = 13, RUN = 4 };

half_split half_split_for(const stencil *filter) {
    float largest = 0;
    for (int k = 0; k < filter->width * filter->height; k++)
        largest = fabsf(filter->weights[k]) > largest ? fabsf(filter->weights[k]) : largest;
    half_split split = {largest > 0 ? ilogbf(largest) - PEAK_EXPONENT : 0, false};
    for (int k = 0; k < filter->width * filter->height && !split.has_low; k++) {
        double weight = ldexp(filter->weights[k], -split.exponent);
        split.has_low = f16_value(f16_bits((float)weight)) != weight;
    }
    return split;
}

int half_window_lead(const stencil *filter) {
    return (int)round_up(filter->anchor_x, RUN);
}

int half_window_blocks(const stencil *filter) {
    int trail = filter->width - 1 - filter->anchor_x;
    return (int)divide_up(half_window_lead(filter) + HALF_BLOCK + trail, HALF_BLOCK);
}

int half_band_count(const stencil *filter) {
    return (half_window_blocks(filter) * filter->height + 1) / 2;
}

/* A band's row of the filter, for each of its two blocks; and the column under the block's first
 * pixel, for the first output. */
typedef struct band_origin {
    int rows[2], columns[2];
} band_origin;

static band_origin origin_of_band(const stencil *filter, int band) {
    int blocks = half_window_blocks(filter), paired_bands = blocks / 2 * filter->height;
    int lead = half_window_lead(filter) - filter->anchor_x;
    if (band >= paired_bands) {
        int j = 2 * (band - paired_bands), i = (blocks - 1) * HALF_BLOCK - lead;
        return (band_origin){{j, j + 1}, {i, i}};
    }
    int j = band % filter->height, i = band / filter->height * 2 * HALF_BLOCK - lead;
    return (band_origin){{j, j}, {i, i + HALF_BLOCK}};
}

/* A band reaches so far to either side of a row of weights, where it finds zeros. */
enum { MARGIN = 3 * HALF_BLOCK, PADDED_SIDE = LARGEST_HALF_SIDE + 2 * MARGIN };

/* Lane l holds column l / 4 of a B matrix: rows 2 * (l % 4) and the next, then the same 8 further
 * on. */
void half_fill_bands(const stencil *filter, uint16_t *bands) {
    uint16_t halves[2][LARGEST_HALF_SIDE + 1][PADDED_SIDE] = {0}; /* the high, and the low */
    const double unit = ldexp(1, -half_split_for(filter).exponent);
    for (int j = 0; j < filter->height; j++)
        for (int i = 0; i < filter->width; i++) {
            const float weight = (float)(unit * filter->weights[j * filter->width + i]);
            const uint16_t high = halves[0][j][MARGIN + i] = f16_bits(weight);
            halves[1][j][MARGIN + i] = f16_bits(weight - f16_value(high));
        }
    for (int band = 0, count = half_band_count(filter); band < count; band++) {
        const band_origin origin = origin_of_band(filter, band);
        for (int lane = 0; lane < HALVES_PER_BAND / HALVES_PER_LANE; lane++)
            for (int part = 0; part < 2; part++)
                for (int block = 0; block < 2; block++, bands += 2) {
                    const int i = origin.columns[block] + lane % 4 * 2 - lane / 4;
                    memcpy(bands, &halves[part][origin.rows[block]][MARGIN + i], 2 * sizeof *bands);
                }
    }
}
