/* conv_filter_describe() */
#include <math.h>

#include "base/numbers.h"
#include "filter/filter.h"

/* Of the weights' magnitude: about what rounding them to three digits leaves of a sum of 0. */
#define NEGLIGIBLE_SUM 1e-3

/* Terms that are added up overlap, so their dense filter has about the largest one's taps. */
static void count_taps_of_terms(const conv_filter *filter, conv_filter_info *info) {
    for (int t = 0; t < filter->term_count; t++) {
        int64_t dense = 1, passes = 0;
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            int64_t taps = filter_count_taps(filter->terms[t].lines[axis], filter->size[axis]);
            dense *= taps;
            passes += taps > 1 ? taps : 0;
        }
        info->taps = filter->magnitude ? info->taps + dense : max64(info->taps, dense);
        info->separable_taps += max64(passes, 1);
    }
}

static void count_taps_of_weights(const conv_filter *filter, conv_filter_info *info) {
    int64_t widest_row = 0, tallest_page = 0, pages = 0;
    const double *row = filter->weights;
    for (int z = 0; z < info->depth; z++) {
        int64_t rows = 0;
        for (int y = 0; y < info->height; y++, row += info->width) {
            int64_t taps = filter_count_taps(row, info->width);
            info->taps += taps;
            rows += taps > 0;
            widest_row = max64(widest_row, taps);
        }
        pages += rows > 0;
        tallest_page = max64(tallest_page, rows);
    }
    info->separable_taps = min64(info->taps, widest_row + tallest_page + (pages > 1 ? pages : 0));
}

static bool sums_to_zero(const conv_filter *filter) {
    for (int64_t member = 0; member < filter->members; member++)
        if (fabs(filter_sum(filter, member)) < NEGLIGIBLE_SUM * filter_magnitude(filter, member))
            return true;
    return filter->is_derivative;
}

void conv_filter_describe(const conv_filter *filter, conv_filter_info *info) {
    *info = (conv_filter_info){.width = filter->size[AXIS_X],
                               .height = filter->size[AXIS_Y],
                               .depth = filter->size[AXIS_Z],
                               .rank = filter->names_z || filter->size[AXIS_Z] > 1 ? 3 : 2,
                               .sum = filter_sum(filter, 0),
                               .note = *filter->note ? filter->note : NULL,
                               .is_magnitude = filter->magnitude,
                               .is_positive = filter_is_positive(filter),
                               .sums_to_zero = sums_to_zero(filter),
                               .results = 1};
    if (filter->formula) {
        info->is_formula = true;
        info->results = filter->result_count;
        info->is_positive = false;
        info->sum = !info->sums_to_zero;
    } else if (filter->weights) {
        info->bytes = FILTER_BYTES_PER_WEIGHT * filter_volume(filter) * filter->members;
        count_taps_of_weights(filter, info);
    } else {
        count_taps_of_terms(filter, info);
    }
}
