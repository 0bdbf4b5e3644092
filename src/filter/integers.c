#include "filter/integers.h"

#include <float.h>
#include <stdlib.h>

#include "base/error.h"
#include "filter/divisor.h"

enum { LARGEST_SMALLEST_INTEGER = 255 };

/* For 0 <= ratio <= LARGEST_INTEGER. */
static bool is_nearly_whole(double ratio) {
    return fabs(ratio - (int)(ratio + 0.5)) <= FLT_EPSILON * ratio;
}

static bool are_multiples(const float *weights, int64_t count, double unit) {
    for (int64_t k = 0; k < count; k++)
        if (!is_nearly_whole(fabsf(weights[k]) / unit))
            return false;
    return true;
}

/* Returns 0 when there is none. */
static double find_unit(const float *weights, int64_t count, bool whole) {
    float smallest = INFINITY, largest = 0;
    for (int64_t k = 0; k < count; k++) {
        float size = fabsf(weights[k]);
        largest = size > largest ? size : largest;
        smallest = size < smallest && size != 0 ? size : smallest;
    }
    if (largest == 0)
        return 1;
    double least = (double)largest / LARGEST_INTEGER, exact = smallest;
    for (int64_t k = 0; k < count && exact >= least; k++)
        exact = common_divisor(exact, weights[k], least);
    if (exact >= least)
        return exact;
    double range = (double)largest / smallest;
    for (int parts = 1; !whole && parts <= LARGEST_SMALLEST_INTEGER; parts++) {
        if (range * parts > LARGEST_INTEGER)
            break;
        if (is_nearly_whole(range * parts) &&
            are_multiples(weights, count, (double)smallest / parts))
            return (double)smallest / parts;
    }
    return 0;
}

conv_status analysis_find_integers(analysis *result, conv_error *error) {
    const float *weights = result->trimmed.weights;
    int64_t count = stencil_volume(&result->trimmed);
    result->unit = find_unit(weights, count, result->whole);
    if (result->unit == 0)
        return CONV_OK;
    result->integers = malloc((size_t)count * sizeof(int32_t));
    if (!result->integers)
        return OUT_OF_MEMORY(error);
    double per_unit = 1 / result->unit;
    for (int64_t k = 0; k < count; k++)
        result->integers[k] = (int32_t)(weights[k] * per_unit + copysign(0.5, weights[k]));
    return CONV_OK;
}
