#include "filter/terms.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"

/* A term's weight is the product of four numbers, each of them rounded a few times. */
#define ROUNDING_OF_A_TERM (8 * DBL_EPSILON)

static int line_lengths(const conv_filter *filter) {
    return filter->size[AXIS_X] + filter->size[AXIS_Y] + filter->size[AXIS_Z];
}

/* All lines lie in one block, in order. */
conv_status terms_allocate(conv_filter *filter, int count, conv_error *error) {
    double *next = calloc((size_t)count * (size_t)line_lengths(filter), sizeof(double));
    if (!next)
        return OUT_OF_MEMORY(error);
    filter->term_count = count;
    for (int t = 0; t < count; t++) {
        filter->terms[t].gain = 1;
        for (int axis = 0; axis < FILTER_AXES; next += filter->size[axis++])
            filter->terms[t].lines[axis] = next;
    }
    return CONV_OK;
}

void terms_release(conv_filter *filter) {
    free(filter->terms[0].lines[0]);
    memset(filter->terms, 0, sizeof filter->terms);
    filter->term_count = 0;
}

conv_status filter_allocate_terms(const int size[FILTER_AXES], int count, conv_filter **filter,
                                  conv_error *error) {
    *filter = NULL;
    TRY(filter_check_size(size[AXIS_X], size[AXIS_Y], size[AXIS_Z], error));
    *filter = calloc(1, sizeof **filter);
    if (!*filter)
        return OUT_OF_MEMORY(error);
    filter_set_size(*filter, size);
    (*filter)->members = 1;
    return filter_discard(filter, terms_allocate(*filter, count, error));
}

signed_sums signed_sums_of(const double *values, int64_t count) {
    double positive = 0, negative = 0;
    for (int64_t k = 0; k < count; k++) {
        double above = values[k] > 0 ? values[k] : 0;
        positive += above;
        negative += values[k] - above;
    }
    return (signed_sums){positive, negative};
}

/* Returns whether the term has any weight. */
static bool tidy_signs(const conv_filter *filter, term *part) {
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        signed_sums sums = signed_sums_of(part->lines[axis], filter->size[axis]);
        if (sums.positive > 0)
            continue;
        part->gain = sums.negative < 0 ? -part->gain : 0;
        for (int i = 0; i < filter->size[axis]; i++)
            part->lines[axis][i] = fabs(part->lines[axis][i]);
    }
    return part->gain != 0;
}

void terms_tidy(conv_filter *filter) {
    size_t bytes = (size_t)line_lengths(filter) * sizeof(double);
    int kept = 0;
    for (int t = 0; t < filter->term_count; t++)
        if (tidy_signs(filter, &filter->terms[t])) {
            memmove(filter->terms[kept].lines[0], filter->terms[t].lines[0], bytes);
            filter->terms[kept++].gain = filter->terms[t].gain;
        }
    /* Lines of zeros have no tap, even in a pass that leaves the gain for later. */
    if (kept == 0)
        memset(filter->terms[kept++].lines[0], 0, bytes);
    filter->term_count = kept;
}

signed_sums terms_sums(const conv_filter *filter) {
    signed_sums total = {0};
    for (const term *part = filter->terms; part < filter->terms + filter->term_count; part++) {
        signed_sums sums = signed_sums_of(&part->gain, 1);
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            signed_sums line = signed_sums_of(part->lines[axis], filter->size[axis]);
            sums = (signed_sums){sums.positive * line.positive + sums.negative * line.negative,
                                 sums.positive * line.negative + sums.negative * line.positive};
        }
        total.positive += sums.positive;
        total.negative += sums.negative;
    }
    return total;
}

double terms_largest(const conv_filter *filter) {
    double total = 0;
    for (const term *part = filter->terms; part < filter->terms + filter->term_count; part++) {
        double largest = fabs(part->gain);
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            double peak = 0;
            for (int i = 0; i < filter->size[axis]; i++) {
                double size = fabs(part->lines[axis][i]);
                peak = size > peak || isnan(size) ? size : peak;
            }
            largest *= peak;
        }
        total += largest;
    }
    return total;
}

place_range line_span(const double *line, int side, int anchor) {
    int first = 0, last = side - 1;
    while (first < anchor && line[first] == 0)
        first++;
    while (last > anchor && line[last] == 0)
        last--;
    return (place_range){first, last - first + 1};
}

inline double terms_weight(const term *terms, int term_count, int x, int y, int z) {
    double sum = 0, size = 0;
    for (const term *part = terms; part < terms + term_count; part++) {
        double weight =
            part->gain * (part->lines[AXIS_X][x] * part->lines[AXIS_Y][y] * part->lines[AXIS_Z][z]);
        sum += weight;
        size += fabs(weight);
    }
    return fabs(sum) <= ROUNDING_OF_A_TERM * size ? 0 : sum;
}

void terms_draw_row(const term *terms, int term_count, place_range columns, int y, int z,
                    double *row) {
    for (int i = 0; i < columns.count; i++)
        row[i] = terms_weight(terms, term_count, columns.first + i, y, z);
}

conv_status conv_filter_from_terms(int width, int height, int depth, int count, const double *lines,
                                   bool magnitude, conv_filter **filter, conv_error *error) {
    if (!lines || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_from_terms: an argument is NULL");
    *filter = NULL;
    if (count < 1 || count > CONV_MAX_TERMS)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the filter has %d terms, but must have 1 to %d",
                    count, CONV_MAX_TERMS);
    TRY(filter_allocate_terms((int[]){width, height, depth}, count, filter, error));
    conv_filter *made = *filter;
    made->magnitude = magnitude;
    memcpy(made->terms[0].lines[0], lines,
           (size_t)count * (size_t)line_lengths(made) * sizeof(double));
    if (!isfinite(terms_largest(made)))
        return filter_discard(filter, FAIL(error, CONV_ERROR_ARGUMENT,
                                           "a weight of the terms is not a finite number"));
    terms_tidy(made);
    return CONV_OK;
}
