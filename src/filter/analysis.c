#include "filter/analysis.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"

enum { INTEGER_LIMIT = 32767, LARGEST_SMALLEST_INTEGER = 255 };

static int weight_count(const stencil *filter) {
    return filter->width * filter->height;
}

static conv_status trim(const stencil *given, stencil *trimmed, conv_error *error) {
    int64_t left = given->anchor_x, right = left, top = given->anchor_y, bottom = top;
    for (int j = 0; j < given->height; j++)
        for (int i = 0; i < given->width; i++)
            if (given->weights[j * given->width + i] != 0) {
                left = min64(left, i);
                right = max64(right, i);
                top = min64(top, j);
                bottom = max64(bottom, j);
            }
    *trimmed = (stencil){.width = (int)(right - left + 1),
                         .height = (int)(bottom - top + 1),
                         .anchor_x = (int)(given->anchor_x - left),
                         .anchor_y = (int)(given->anchor_y - top)};
    trimmed->weights = calloc((size_t)weight_count(trimmed), sizeof(float));
    if (!trimmed->weights)
        return OUT_OF_MEMORY(error);
    for (int64_t j = 0; j < trimmed->height; j++)
        memcpy(trimmed->weights + j * trimmed->width,
               given->weights + (top + j) * given->width + left,
               (size_t)trimmed->width * sizeof(float));
    return CONV_OK;
}

static void add_up(analysis *result) {
    result->whole = true;
    for (int k = 0; k < weight_count(&result->trimmed); k++) {
        float weight = result->trimmed.weights[k];
        result->tap_count += weight != 0;
        *(weight > 0 ? &result->positive_sum : &result->negative_sum) += weight;
        result->whole = result->whole && weight == truncf(weight);
    }
}

/* Exact for any floats, whole or not: each is an integer times a power of two. */
static double common_divisor(const float *values, int count) {
    double divisor = 0;
    for (int k = 0; k < count; k++)
        for (double other = fabsf(values[k]); other != 0;) {
            double rest = fmod(divisor, other);
            divisor = other;
            other = rest;
        }
    return divisor;
}

static bool are_multiples(const stencil *filter, double unit) {
    for (int k = 0; k < weight_count(filter); k++) {
        double ratio = filter->weights[k] / unit;
        if (fabs(ratio) > INTEGER_LIMIT || fabs(ratio - rint(ratio)) > FLT_EPSILON * fabs(ratio))
            return false;
    }
    return true;
}

/* Returns 0 when there is none. */
static double find_unit(const analysis *result) {
    const stencil *filter = &result->trimmed;
    if (result->tap_count == 0)
        return 1;
    double exact = common_divisor(filter->weights, weight_count(filter));
    if (are_multiples(filter, exact))
        return exact;
    if (result->whole)
        return 0;
    double smallest = INFINITY;
    for (int k = 0; k < weight_count(filter); k++)
        if (filter->weights[k] != 0)
            smallest = fmin(smallest, fabsf(filter->weights[k]));
    for (int parts = 1; parts <= LARGEST_SMALLEST_INTEGER; parts++)
        if (are_multiples(filter, smallest / parts))
            return smallest / parts;
    return 0;
}

static conv_status find_integers(analysis *result, conv_error *error) {
    result->unit = find_unit(result);
    if (result->unit == 0)
        return CONV_OK;
    result->integers = calloc((size_t)weight_count(&result->trimmed), sizeof(int32_t));
    if (!result->integers)
        return OUT_OF_MEMORY(error);
    for (int k = 0; k < weight_count(&result->trimmed); k++)
        result->integers[k] = (int32_t)rint(result->trimmed.weights[k] / result->unit);
    return CONV_OK;
}

/* Takes the row and the column through the largest weight, which any rank-one filter equals. */
static void take_factors(analysis *result) {
    const stencil *filter = &result->trimmed;
    int peak = 0;
    for (int k = 0; k < weight_count(filter); k++)
        if (fabsf(filter->weights[k]) > fabsf(filter->weights[peak]))
            peak = k;
    const float *peak_row = &filter->weights[peak - peak % filter->width];
    /* Dividing by a common divisor keeps small ratios exact; by the peak, keeps sums in range. */
    double divisor = common_divisor(peak_row, filter->width);
    if (!result->whole && fabsf(filter->weights[peak]) / divisor > INTEGER_LIMIT)
        divisor = filter->weights[peak];
    for (int i = 0; i < filter->width; i++)
        result->row[i] = (float)(peak_row[i] / divisor);
    for (int j = 0; j < filter->height; j++)
        result->column[j] = (float)(filter->weights[j * filter->width + peak % filter->width] *
                                    divisor / filter->weights[peak]);
}

static bool check_factors(analysis *result) {
    const stencil *filter = &result->trimmed;
    double residual = 0;
    result->factors_are_close = true;
    for (int j = 0; j < filter->height; j++)
        for (int i = 0; i < filter->width; i++) {
            double weight = filter->weights[j * filter->width + i];
            double product = (double)result->row[i] * result->column[j];
            if ((weight > 0) != (product > 0) || (weight < 0) != (product < 0))
                return false;
            residual += fabs(weight - product);
            if (fabs(weight - product) > WEIGHT_ERROR_BUDGET * fabs(weight))
                result->factors_are_close = false;
        }
    bool must_be_exact = result->whole && analysis_magnitude(result) <= 1 << FLT_MANT_DIG;
    return residual <= (must_be_exact ? 0 : WEIGHT_ERROR_BUDGET * analysis_magnitude(result));
}

static conv_status find_factors(analysis *result, conv_error *error) {
    const stencil *filter = &result->trimmed;
    result->row = calloc((size_t)filter->width + (size_t)filter->height, sizeof(float));
    if (!result->row)
        return OUT_OF_MEMORY(error);
    result->column = result->row + filter->width;
    if (result->tap_count > 0)
        take_factors(result);
    if (!check_factors(result)) {
        free(result->row);
        result->row = result->column = NULL;
    }
    return CONV_OK;
}

conv_status analysis_create(const stencil *given, analysis *result, conv_error *error) {
    *result = (analysis){0};
    TRY(trim(given, &result->trimmed, error));
    add_up(result);
    conv_status status = find_integers(result, error);
    if (status == CONV_OK)
        status = find_factors(result, error);
    if (status != CONV_OK)
        analysis_release(result);
    return status;
}

void analysis_release(analysis *result) {
    free(result->trimmed.weights);
    free(result->integers);
    free(result->row);
    *result = (analysis){0};
}
