#include "graph/traits.h"

#include <math.h>

#include "filter/analysis.h"
#include "filter/terms.h"

/* Wide enough for weights typed to three places, such as nine of 0.111. */
#define SUM_MARGIN 2e-3

/* The places along an axis where any term has a tap. */
static int count_places(const conv_filter *filter, int axis) {
    int places = 0;
    for (int k = 0; k < filter->size[axis]; k++) {
        bool is_tap = false;
        for (int t = 0; t < filter->term_count; t++)
            is_tap |= filter->terms[t].lines[axis][k] != 0;
        places += is_tap;
    }
    return places;
}

static bool has_several_taps(const conv_filter *filter) {
    if (filter->weights)
        return filter_count_taps(filter->weights, filter_volume(filter) * filter->members) >
               filter->members;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (count_places(filter, axis) > 1)
            return true;
    return false;
}

/* Of the weights as floats. Terms are drawn for it only where they will be drawn to be summed. */
static double rounded_sum(const conv_filter *filter, bool is_drawn) {
    double sum = 0;
    if (!filter->weights && (!is_drawn || filter->magnitude || filter->size[AXIS_Z] > 1))
        return filter_sum(filter, 0);
    int width = filter->size[AXIS_X];
    for (int y = 0; y < filter_volume(filter) / width; y++)
        for (int x = 0; x < width; x++)
            sum +=
                (float)(filter->weights ? filter->weights[y * width + x]
                                        : terms_weight(filter->terms, filter->term_count, x, y, 0));
    return sum;
}

static double anchor_weight(const conv_filter *filter) {
    const int *anchor = filter->anchor, *size = filter->size;
    int64_t row = (int64_t)anchor[AXIS_Z] * size[AXIS_Y] + anchor[AXIS_Y];
    if (filter->weights)
        return filter->weights[row * size[AXIS_X] + anchor[AXIS_X]];
    return terms_weight(filter->terms, filter->term_count, anchor[AXIS_X], anchor[AXIS_Y],
                        anchor[AXIS_Z]);
}

filter_traits traits_of(const conv_filter *filter, double scale, bool normalize, bool is_drawn) {
    filter_traits traits = {.sum = filter_sum(filter, 0),
                            .rounded_sum = rounded_sum(filter, is_drawn),
                            .absolute_sum = filter_magnitude(filter, 0),
                            .sums_agree = true,
                            .keeps_level = !filter->magnitude,
                            .has_several_taps = has_several_taps(filter)};
    for (int64_t member = 0; member < filter->members; member++) {
        double sum = member ? filter_sum(filter, member) : traits.sum;
        traits.sums_agree &= fabs(sum - traits.sum) <= WEIGHT_ERROR_BUDGET * fabs(sum);
        traits.keeps_level &=
            normalize || fabs(sum - 1) <= SUM_MARGIN || fabs(scale * sum - 1) <= SUM_MARGIN;
    }
    traits.is_blur = traits.keeps_level && filter_is_positive(filter);
    if (!traits.keeps_level || traits.is_blur || filter->members > 1)
        return traits;
    traits.is_nearly_blur = traits.absolute_sum <= (1 + SUM_MARGIN) * traits.sum;
    traits.sharpens = traits.sum > 0 && anchor_weight(filter) >= traits.sum * (1 - SUM_MARGIN);
    return traits;
}
