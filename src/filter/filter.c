#include "filter/filter.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/terms.h"

conv_status filter_check_size(int64_t width, int64_t height, int64_t depth, conv_error *error) {
    const int64_t longest = max64(max64(width, height), depth);
    const bool has_few = (double)width * (double)height * (double)depth <= (double)CONV_MAX_WEIGHTS;
    const int limit = has_few ? CONV_MAX_LONG_SIDE : CONV_MAX_FILTER_SIDE;
    if (min64(min64(width, height), depth) >= 1 && longest <= limit)
        return CONV_OK;
    if (depth == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the filter is %" PRId64 "x%" PRId64 ", but a side must be from 1 to %d", width,
                    height, limit);
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "the filter is %" PRId64 "x%" PRId64 "x%" PRId64
                ", but a side must be from 1 to %d",
                width, height, depth, limit);
}

conv_status filter_check_count(int64_t volume, int64_t members, conv_error *error) {
    if (members >= 1 && members <= CONV_MAX_WEIGHTS / volume)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "the filter has %.0f weights, but must have from 1 to %" PRId64,
                (double)volume * (double)members, CONV_MAX_WEIGHTS);
}

conv_status filter_check_memory(int64_t bytes, int64_t memory, conv_error *error) {
    if (memory == 0 || bytes <= memory)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_MEMORY,
                "the memory cap is too small: the weights alone need at least %" PRId64
                " MiB; raise it",
                divide_up(bytes, MIB));
}

conv_status filter_allocate(int64_t width, int64_t height, int64_t depth, int64_t members,
                            conv_filter **filter, conv_error *error) {
    *filter = NULL;
    TRY(filter_check_size(width, height, depth, error));
    int64_t volume = width * height * depth;
    TRY(filter_check_count(volume, members, error));
    conv_filter *made = calloc(1, sizeof *made + (size_t)(volume * members) * sizeof(double));
    if (!made)
        return OUT_OF_MEMORY(error);
    filter_set_size(made, (int[]){(int)width, (int)height, (int)depth});
    made->members = members;
    made->weights = (double *)(made + 1);
    *filter = made;
    return CONV_OK;
}

void filter_set_size(conv_filter *filter, const int size[FILTER_AXES]) {
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        filter->size[axis] = size[axis];
        filter->anchor[axis] = size[axis] / 2;
    }
}

void filter_add_note(conv_filter *filter, const char *format, ...) {
    size_t used = strlen(filter->note);
    if (used > 0 && used + 2 < sizeof filter->note)
        used += (size_t)snprintf(filter->note + used, sizeof filter->note - used, "; ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filter->note + used, sizeof filter->note - used, format, arguments);
    va_end(arguments);
}

conv_status filter_discard(conv_filter **filter, conv_status status) {
    if (status != CONV_OK) {
        conv_filter_destroy(*filter);
        *filter = NULL;
    }
    return status;
}

conv_status filter_check_finite(const conv_filter *filter, conv_error *error) {
    int64_t width = filter->size[AXIS_X], height = filter->size[AXIS_Y];
    int64_t volume = filter_volume(filter);
    for (int64_t k = 0; k < volume * filter->members; k++) {
        if (isfinite(filter->weights[k]))
            continue;
        error_format(error,
                     "the weight in row %" PRId64 ", column %" PRId64 " is not a finite number",
                     k / width % height + 1, k % width + 1);
        if (filter->size[AXIS_Z] > 1)
            error_prefix(error, "page %" PRId64, k % volume / (width * height) + 1);
        if (filter->members > 1)
            error_prefix(error, "filter %" PRId64 " of the bank", k / volume + 1);
        return CONV_ERROR_ARGUMENT;
    }
    return CONV_OK;
}

conv_status conv_filter_create(int width, int height, const float *weights, conv_filter **filter,
                               conv_error *error) {
    if (!weights || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_create: an argument is NULL");
    TRY(filter_allocate(width, height, 1, 1, filter, error));
    for (int k = 0; k < width * height; k++)
        (*filter)->weights[k] = weights[k];
    return filter_discard(filter, filter_check_finite(*filter, error));
}

void conv_filter_destroy(conv_filter *filter) {
    if (!filter)
        return;
    terms_release(filter);
    free(filter->formula);
    free(filter->first_page);
    free(filter);
}

int64_t filter_volume(const conv_filter *filter) {
    return (int64_t)filter->size[AXIS_X] * filter->size[AXIS_Y] * filter->size[AXIS_Z];
}

int filter_longest_side(const conv_filter *filter) {
    return (int)max64(max64(filter->size[AXIS_X], filter->size[AXIS_Y]), filter->size[AXIS_Z]);
}

int64_t filter_count_taps(const double *weights, int64_t count) {
    int64_t taps = 0;
    for (int64_t k = 0; k < count; k++)
        taps += weights[k] != 0;
    return taps;
}

static signed_sums add_up(const conv_filter *filter, int64_t member) {
    if (!filter->weights)
        return terms_sums(filter);
    int64_t volume = filter_volume(filter);
    return signed_sums_of(filter->weights + member * volume, volume);
}

double filter_sum(const conv_filter *filter, int64_t member) {
    signed_sums sums = add_up(filter, member);
    return sums.positive + sums.negative;
}

double filter_magnitude(const conv_filter *filter, int64_t member) {
    signed_sums sums = add_up(filter, member);
    return sums.positive - sums.negative;
}

void filter_normalize(conv_filter *filter) {
    double sum = filter_sum(filter, 0);
    for (int64_t k = 0, volume = filter_volume(filter); k < volume; k++)
        filter->weights[k] /= sum;
}

bool filter_is_positive(const conv_filter *filter) {
    for (int64_t member = 0; member < filter->members; member++)
        if (add_up(filter, member).negative < 0)
            return false;
    return !filter->magnitude;
}

static bool have_same_bytes(const void *a, const void *b, int64_t count, size_t size) {
    return memcmp(a, b, (size_t)count * size) == 0;
}

bool filters_are_equal(const conv_filter *a, const conv_filter *b) {
    bool are_equal = have_same_bytes(a->size, b->size, FILTER_AXES, sizeof(int)) &&
                     have_same_bytes(a->anchor, b->anchor, FILTER_AXES, sizeof(int)) &&
                     a->members == b->members && a->term_count == b->term_count &&
                     a->magnitude == b->magnitude && a->terms_are_blurs == b->terms_are_blurs &&
                     !a->weights == !b->weights;
    for (int t = 0; t < a->term_count && are_equal; t++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            are_equal &= a->terms[t].gain == b->terms[t].gain &&
                         have_same_bytes(a->terms[t].lines[axis], b->terms[t].lines[axis],
                                         a->size[axis], sizeof(double));
    return are_equal &&
           (!a->weights ||
            have_same_bytes(a->weights, b->weights, filter_volume(a) * a->members, sizeof(double)));
}
