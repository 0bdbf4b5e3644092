#include "cuda/half_weights.h"

#include <math.h>

#include "base/numbers.h"

enum { FRACTION_BITS = 10, LOWEST_EXPONENT = -14, PEAK_EXPONENT = 13, SIGN_BIT = 0x8000, RUN = 4 };

static int half_exponent(double value) {
    return value == 0 ? LOWEST_EXPONENT : (int)max64(ilogb(value), LOWEST_EXPONENT);
}

static double round_to_half(double value) {
    int step = half_exponent(value) - FRACTION_BITS;
    return ldexp(rint(ldexp(value, -step)), step);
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
        largest = fmaxf(largest, fabsf(filter->weights[k]));
    half_split split = {largest > 0 ? ilogbf(largest) - PEAK_EXPONENT : 0, false};
    for (int k = 0; k < filter->width * filter->height; k++) {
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

/* The weight on one of a band's 16 pixels for one of its 8 outputs. */
static float band_weight(const stencil *filter, int band, int pixel, int output) {
    int paired_bands = half_window_blocks(filter) / 2 * filter->height;
    int j = band % filter->height, x = band / filter->height * 2 * HALF_BLOCK + pixel;
    if (band >= paired_bands) {
        j = 2 * (band - paired_bands) + pixel / HALF_BLOCK;
        x = (half_window_blocks(filter) - 1) * HALF_BLOCK + pixel % HALF_BLOCK;
    }
    int i = x - half_window_lead(filter) - output + filter->anchor_x;
    return i >= 0 && i < filter->width && j < filter->height
               ? filter->weights[j * filter->width + i]
               : 0;
}

/* Lane l holds column l / 4 of a B matrix: rows 2 * (l % 4) and the next, then the same 8 further
 * on. */
void half_fill_bands(const stencil *filter, uint16_t *bands) {
    int exponent = half_split_for(filter).exponent;
    for (int at = 0; at < half_band_count(filter) * HALVES_PER_BAND; at++) {
        int place = at % HALVES_PER_LANE, lane = at % HALVES_PER_BAND / HALVES_PER_LANE;
        int pixel = place / 2 % 2 * HALF_BLOCK + lane % 4 * 2 + place % 2;
        double weight =
            ldexp(band_weight(filter, at / HALVES_PER_BAND, pixel, lane / 4), -exponent);
        double high = round_to_half(weight);
        bands[at] = half_bits(place < HALVES_PER_LANE / 2 ? high : round_to_half(weight - high));
    }
}
