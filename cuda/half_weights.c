#include "cuda/half_weights.h"

#include <math.h>

#include "base/numbers.h"

enum { FRACTION_BITS = 10, LOWEST_EXPONENT = -14, PEAK_EXPONENT = 13, SIGN_BIT = 0x8000, RUN = 4 };

static int half_exponent(double value) {
    return value == 0 ? LOWEST_EXPONENT : (int)max64(ilogb(value), LOWEST_EXPONENT);
}

static double round_to_half(double value) {
    int last_bit = half_exponent(value) - FRACTION_BITS;
    return ldexp(rint(ldexp(value, -last_bit)), last_bit);
}

/* The significand's leading 1 carries into the exponent's field, which is just where it belongs. */
static uint16_t half_bits(double half) {
    int exponent = half_exponent(half);
    int significand = (int)ldexp(fabs(half), FRACTION_BITS - exponent);
    return (uint16_t)((half < 0 ? SIGN_BIT : 0) + ((exponent - LOWEST_EXPONENT) << FRACTION_BITS) +
                      significand);
}

half_split half_split_for(const stencil *filter) {
    float largest = 0;
    for (int k = 0; k < filter->width * filter->height; k++)
        largest = fabsf(filter->weights[k]) > largest ? fabsf(filter->weights[k]) : largest;
    half_split split = {largest > 0 ? ilogbf(largest) - PEAK_EXPONENT : 0, false};
    for (int k = 0; k < filter->width * filter->height && !split.has_low; k++) {
        double weight = ldexp(filter->weights[k], -split.exponent);
        split.has_low = split.has_low || round_to_half(weight) != weight;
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

/* Lane l holds column l / 4 of a B matrix: rows 2 * (l % 4) and the next, then the same 8 further
 * on. */
void half_fill_bands(const stencil *filter, uint16_t *bands) {
    uint16_t halves[LARGEST_HALF_SIDE * LARGEST_HALF_SIDE][2] = {{0}};
    double unit = ldexp(1, -half_split_for(filter).exponent);
    for (int k = 0; k < filter->width * filter->height; k++) {
        double weight = unit * filter->weights[k], high = round_to_half(weight);
        halves[k][0] = half_bits(high);
        halves[k][1] = half_bits(round_to_half(weight - high));
    }
    for (int band = 0, count = half_band_count(filter); band < count; band++) {
        band_origin origin = origin_of_band(filter, band);
        for (int at = 0; at < HALVES_PER_BAND / 2; at++) {
            int lane = at / 4, block = at / 2 % 2, j = origin.rows[block];
            int i = origin.columns[block] + lane % 4 * 2 + at % 2 - lane / 4;
            bool is_tap = i >= 0 && i < filter->width && j < filter->height;
            uint16_t *high = bands + (band * HALVES_PER_BAND + lane * HALVES_PER_LANE + at % 4);
            high[0] = is_tap ? halves[j * filter->width + i][0] : 0;
            high[HALVES_PER_LANE / 2] = is_tap ? halves[j * filter->width + i][1] : 0;
        }
    }
}
