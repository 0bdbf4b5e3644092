#include "filter/analysis.h"

#include <float.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/divisor.h"
#include "filter/factor.h"
#include "filter/integers.h"
#include "filter/terms.h"

/* Past this count no dense sum comes near the terms, and drawing would show in a plan's time. */
enum { FEW_WEIGHTS = 1 << 15 };

enum { DRAWN_AT_ONCE = 512 };

static conv_status refuse_large_weight(conv_error *error) {
    return FAIL(error, CONV_ERROR_ARGUMENT, "a weight is too large for a 32-bit float");
}

static void widen(place_range *taps, place_range more) {
    int end = (int)max64(taps->first + taps->count, more.first + more.count);
    taps->first = (int)min64(taps->first, more.first);
    taps->count = end - taps->first;
}

static void widen_to_weights(const conv_filter *filter, bool precise,
                             place_range taps[FILTER_AXES]) {
    int width = filter->size[AXIS_X];
    const double *row = filter->weights;
    for (int64_t member = 0; member < filter->members; member++)
        for (int z = 0; z < filter->size[AXIS_Z]; z++)
            for (int y = 0; y < filter->size[AXIS_Y]; y++, row += width) {
                int first = 0, last = width - 1;
                while (first < width && as_held(row[first], precise) == 0)
                    first++;
                if (first == width)
                    continue;
                while (as_held(row[last], precise) == 0)
                    last--;
                widen(&taps[AXIS_X], (place_range){first, last - first + 1});
                widen(&taps[AXIS_Y], (place_range){y, 1});
                widen(&taps[AXIS_Z], (place_range){z, 1});
            }
}

/* The box that holds every tap and the anchor. */
static void find_taps(const conv_filter *filter, bool precise, place_range taps[FILTER_AXES]) {
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        taps[axis] = (place_range){filter->anchor[axis], 1};
        for (int t = 0; t < filter->term_count; t++)
            widen(&taps[axis], line_span(filter->terms[t].lines[axis], filter->size[axis],
                                         filter->anchor[axis]));
    }
    if (filter->weights)
        widen_to_weights(filter, precise, taps);
}

static conv_status allocate_weights(stencil *filter, int64_t members, bool precise,
                                    conv_error *error) {
    size_t count = (size_t)(stencil_volume(filter) * members);
    filter->weights = malloc(count * sizeof(float));
    filter->precise_weights = precise ? malloc(count * sizeof(double)) : NULL;
    return !filter->weights || (precise && !filter->precise_weights) ? OUT_OF_MEMORY(error)
                                                                     : CONV_OK;
}

static void release_weights(stencil *filter) {
    free(filter->weights);
    free(filter->precise_weights);
}

/* What is known of some weights as the arithmetic holds them. */
typedef struct weight_stats {
    int64_t taps;
    signed_sums sums;
    bool whole;
} weight_stats;

/* Stores gain * values from index `at`, and counts them. */
static void store_weights(const stencil *filter, int64_t at, const double *values, int count,
                          double gain, weight_stats *stats) {
    weight_stats sum = *stats;
    for (int i = 0; i < count; i++) {
        double weight = as_held(gain * values[i], filter->precise_weights != NULL);
        filter->weights[at + i] = (float)weight;
        if (filter->precise_weights)
            filter->precise_weights[at + i] = weight;
        double above = weight > 0 ? weight : 0;
        sum.taps += weight != 0;
        sum.sums.positive += above;
        sum.sums.negative += weight - above;
        sum.whole = sum.whole && is_whole(weight);
    }
    *stats = sum;
}

static bool is_finite(const weight_stats *stats) {
    return isfinite(stats->sums.positive) && isfinite(stats->sums.negative);
}

static weight_stats draw_member(const conv_filter *filter, int64_t member,
                                const place_range taps[FILTER_AXES], const stencil *trimmed) {
    weight_stats stats = {.whole = true};
    int64_t at = member * stencil_volume(trimmed);
    for (int z = taps[AXIS_Z].first; z < taps[AXIS_Z].first + trimmed->depth; z++)
        for (int y = taps[AXIS_Y].first; y < taps[AXIS_Y].first + trimmed->height; y++)
            for (int x = 0; x < trimmed->width; x += DRAWN_AT_ONCE) {
                place_range columns = {taps[AXIS_X].first + x,
                                       (int)min64(trimmed->width - x, DRAWN_AT_ONCE)};
                int64_t index = (member * filter->size[AXIS_Z] + z) * filter->size[AXIS_Y] + y;
                double drawn[DRAWN_AT_ONCE];
                const double *row = drawn;
                if (filter->weights)
                    row = filter->weights + index * filter->size[AXIS_X] + columns.first;
                else
                    terms_draw_row(filter->terms, filter->term_count, columns, y, z, drawn);
                store_weights(trimmed, at, row, columns.count, 1, &stats);
                at += columns.count;
            }
    return stats;
}

static conv_status draw_weights(const conv_filter *filter, bool precise,
                                const place_range taps[FILTER_AXES], analysis *result,
                                conv_error *error) {
    TRY(filter_check_count(stencil_volume(&result->trimmed), filter->members, error));
    TRY(allocate_weights(&result->trimmed, filter->members, precise, error));
    result->whole = true;
    result->tap_count = 0;
    result->positive_sum = result->negative_sum = 0;
    for (int64_t member = 0; member < filter->members; member++) {
        weight_stats stats = draw_member(filter, member, taps, &result->trimmed);
        if (!precise && !is_finite(&stats))
            return refuse_large_weight(error);
        result->whole = result->whole && stats.whole;
        result->has_gaps |= stats.taps < stencil_volume(&result->trimmed);
        result->tap_count = max64(result->tap_count, stats.taps);
        result->positive_sum = fmax(result->positive_sum, stats.sums.positive);
        result->negative_sum = fmin(result->negative_sum, stats.sums.negative);
    }
    return precise || filter->members > 1 ? CONV_OK : analysis_find_integers(result, error);
}

/* Copies gain * line into a stencil along its axis. */
static conv_status take_line(const conv_filter *filter, const term *part, int axis, double gain,
                             bool precise, stencil *line, weight_stats *stats, conv_error *error) {
    place_range taps = line_span(part->lines[axis], filter->size[axis], filter->anchor[axis]);
    int size[FILTER_AXES] = {1, 1, 1}, anchor[FILTER_AXES] = {0};
    size[axis] = taps.count;
    anchor[axis] = filter->anchor[axis] - taps.first;
    *line = (stencil){.width = size[AXIS_X],
                      .height = size[AXIS_Y],
                      .depth = size[AXIS_Z],
                      .anchor_x = anchor[AXIS_X],
                      .anchor_y = anchor[AXIS_Y],
                      .anchor_z = anchor[AXIS_Z]};
    TRY(allocate_weights(line, 1, precise, error));
    *stats = (weight_stats){.whole = true};
    store_weights(line, 0, part->lines[axis] + taps.first, taps.count, gain, stats);
    return precise || is_finite(stats) ? CONV_OK : refuse_large_weight(error);
}

/* Also sets the counts and sums to their upper bounds. */
static conv_status take_terms(const conv_filter *filter, bool precise, analysis *result,
                              conv_error *error) {
    result->term_count = filter->term_count;
    result->terms_are_close = filter_terms_are_close(filter, precise);
    result->whole = true;
    for (int t = 0; t < filter->term_count; t++) {
        const term *part = &filter->terms[t];
        product *taken = &result->terms[t];
        stencil *lines[FILTER_AXES] = {&taken->row, &taken->column, &taken->z_line};
        int64_t taps = 1;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            weight_stats stats;
            TRY(take_line(filter, part, axis, axis == AXIS_Y ? part->gain : 1, precise, lines[axis],
                          &stats, error));
            taps *= stats.taps;
            result->whole = result->whole && stats.whole;
        }
        result->tap_count += taps;
        if (precise)
            continue;
        taken->row_fit = multipole_find_fit(taken->row.weights, taken->row.width);
        taken->column_fit = multipole_find_fit(taken->column.weights, taken->column.height);
    }
    if (!filter->magnitude)
        result->tap_count = min64(result->tap_count, stencil_volume(&result->trimmed));
    signed_sums sums = terms_sums(filter);
    result->positive_sum = sums.positive;
    result->negative_sum = sums.negative;
    return CONV_OK;
}

static conv_status analyse(const conv_filter *filter, bool precise, bool draw, analysis *result,
                           conv_error *error) {
    place_range taps[FILTER_AXES];
    find_taps(filter, precise, taps);
    result->trimmed = (stencil){.width = taps[AXIS_X].count,
                                .height = taps[AXIS_Y].count,
                                .depth = taps[AXIS_Z].count,
                                .anchor_x = filter->anchor[AXIS_X] - taps[AXIS_X].first,
                                .anchor_y = filter->anchor[AXIS_Y] - taps[AXIS_Y].first,
                                .anchor_z = filter->anchor[AXIS_Z] - taps[AXIS_Z].first};
    bool has_terms = filter->term_count > 0 && !filter_terms_cancel(filter);
    if (has_terms)
        TRY(take_terms(filter, precise, result, error));
    bool are_few =
        stencil_volume(&result->trimmed) <= FEW_WEIGHTS ||
        filter_longest_side(filter) > CONV_MAX_FILTER_SIDE; /* terms have no kernel for that */
    if (!filter->magnitude && (filter->weights || draw || are_few || !has_terms))
        return draw_weights(filter, precise, taps, result, error);
    return CONV_OK;
}

conv_status analysis_create(const conv_filter *filter, bool precise, bool draw, analysis *result,
                            conv_error *error) {
    *result = (analysis){.members = filter->members, .magnitude = filter->magnitude};
    conv_status status = analyse(filter, precise, draw, result, error);
    if (status != CONV_OK)
        analysis_release(result);
    return status;
}

conv_status analysis_add_differences(const conv_filter *filter, bool precise, analysis *result,
                                     conv_error *error) {
    for (int t = 0; t < result->term_count; t++) {
        product *taken = &result->terms[t];
        taken->differences = differences_of_term(filter, t, precise);
        if (taken->differences.kind == NO_DIFFERENCES)
            continue;
        const int axis = taken->differences.axis;
        conv_filter *reduced;
        TRY(filter_on_differences(filter, t, precise, &reduced, error));
        const conv_status status =
            take_line(reduced, reduced->terms, axis, axis == AXIS_Y ? filter->terms[t].gain : 1,
                      precise, &taken->line_on_differences, &(weight_stats){0}, error);
        conv_filter_destroy(reduced);
        TRY(status);
    }
    return CONV_OK;
}

void analysis_release(analysis *result) {
    release_weights(&result->trimmed);
    free(result->integers);
    for (product *part = result->terms; part < result->terms + result->term_count; part++) {
        release_weights(&part->row);
        release_weights(&part->column);
        release_weights(&part->z_line);
        release_weights(&part->line_on_differences);
    }
    *result = (analysis){0};
}
