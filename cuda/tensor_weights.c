#include "cuda/tensor_weights.h"

#include <math.h>

#include "base/numbers.h"

/* In levels of the output: how far the rounded weights may move a flat image. */
#define MOST_DRIFT 0.05

enum { BYTE_VALUES = 256, LARGEST_PIXEL = 255, WORD = 4 };

static double largest_integer(int parts, bool is_signed) {
    return (is_signed ? INT8_MAX : UINT8_MAX) * (pow(BYTE_VALUES, parts) - 1) / (BYTE_VALUES - 1);
}

static double smallest_integer(int parts, bool is_signed) {
    return is_signed ? largest_integer(parts, false) / UINT8_MAX * INT8_MIN : 0;
}

/* The smallest unit under which every weight fits. */
static double finest_unit(const stencil *filter, int parts, bool is_signed) {
    double high = largest_integer(parts, is_signed), low = smallest_integer(parts, is_signed);
    double unit = 0;
    for (int k = 0; k < filter->width * filter->height; k++)
        unit = fmax(unit, filter->weights[k] / (filter->weights[k] < 0 ? low : high));
    return unit;
}

/* Pixels are not negative, so the worst image has 255 under the weights that were rounded one way
 * and 0 under the rest. */
static bool is_good_enough(const analysis *filter, const weight_split *split, double scale) {
    const stencil *taps = &filter->trimmed;
    double over = 0, under = 0;
    for (int k = 0; k < taps->width * taps->height; k++) {
        double miss = rint(taps->weights[k] / split->unit) * split->unit - taps->weights[k];
        *(miss > 0 ? &over : &under) += fabs(miss);
    }
    double budget = filter->whole ? 0 : SPLIT_ERROR_BUDGET * analysis_magnitude(filter);
    return fmax(over, under) <= budget &&
           (split->parts == MOST_PARTS ||
            fabs(scale * (over - under)) * LARGEST_PIXEL <= MOST_DRIFT);
}

weight_split tensor_split(const analysis *filter, double scale) {
    weight_split split = {.is_signed = filter->negative_sum < 0};
    if (filter->tap_count > INT32_MAX / (LARGEST_PIXEL * UINT8_MAX))
        return split;
    double own_unit = filter->integers ? filter->unit : filter->whole ? 1 : 0;
    for (split.parts = 1; split.parts <= MOST_PARTS; split.parts++) {
        double finest = finest_unit(&filter->trimmed, split.parts, split.is_signed);
        /* The filter's own integers may fit once they are rounded, though not before. */
        bool own_fits = own_unit * (1 + 0.25 / largest_integer(split.parts, false)) >= finest;
        split.unit = own_fits ? own_unit : finest;
        if ((own_fits || !filter->whole) && is_good_enough(filter, &split, scale))
            return split;
    }
    split.parts = 0;
    return split;
}

int tensor_part(const weight_split *split, float weight, int part) {
    /* Moving every part's range to 0..255 makes the parts plain bytes of one number. */
    int64_t raised =
        (int64_t)(rint(weight / split->unit) - smallest_integer(split->parts, split->is_signed));
    return (int)(raised >> (8 * part) & UINT8_MAX) + (split->is_signed ? INT8_MIN : 0);
}

int tensor_window_lead(const stencil *filter) {
    return (int)round_up(filter->anchor_x, BAND_OUTPUTS / 2);
}

int tensor_window_slices(const stencil *filter) {
    int trail = filter->width - 1 - filter->anchor_x;
    return (int)divide_up(tensor_window_lead(filter) + BAND_OUTPUTS + trail, BAND_WINDOW);
}

size_t tensor_bands_size(const stencil *filter, const weight_split *split) {
    return (size_t)tensor_window_slices(filter) * (size_t)filter->height * (size_t)split->parts *
           BAND_LANES * BAND_LANE_BYTES;
}

/* Lane l holds column l / 4 of a B matrix: rows 4 * (l % 4) to 3 more, then the same 16 further on.
 */
static void fill_band(const stencil *filter, const weight_split *split, int slice, int j, int part,
                      uint8_t *band) {
    for (int at = 0; at < BAND_LANES * BAND_LANE_BYTES; at++) {
        int lane = at / BAND_LANE_BYTES, matrix = at / (2 * WORD) % 2, word = at / WORD % 2;
        int column = lane / 4, output = column / 2 * 4 + 2 * matrix + column % 2;
        int pixel = slice * BAND_WINDOW + word * BAND_WINDOW / 2 + lane % 4 * WORD + at % WORD;
        int i = pixel - tensor_window_lead(filter) - output + filter->anchor_x;
        bool is_tap = i >= 0 && i < filter->width;
        band[at] =
            is_tap ? (uint8_t)tensor_part(split, filter->weights[j * filter->width + i], part) : 0;
    }
}

void tensor_fill_bands(const stencil *filter, const weight_split *split, uint8_t *bands) {
    for (int slice = 0; slice < tensor_window_slices(filter); slice++)
        for (int j = 0; j < filter->height; j++)
            for (int part = 0; part < split->parts; part++) {
                fill_band(filter, split, slice, j, part, bands);
                bands += (size_t)BAND_LANES * BAND_LANE_BYTES;
            }
}
