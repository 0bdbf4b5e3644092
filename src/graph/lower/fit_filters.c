/* Gives each correlation its weights: in the order of the axes, no larger than the image needs, and
 * as terms or drawn out. */
#include "base/error.h"
#include "filter/factor.h"
#include "graph/lower/lower.h"

static bool must_be_drawn(const node *correlate, const target *target) {
    const conv_filter *filter = correlate->correlate.filter;
    const bool is_one_term = correlate->correlate.term || filter->term_count == 1;
    if (target->algorithm == CONV_ALGORITHM_SEPARABLE)
        return false;
    /* Each term of a pair could be off by more than the whole weight that it is divided by. */
    if (correlate->is_pair && filter->term_count > 1 && !is_one_term)
        return true;
    /* A 2-D filter is reproduced from its weights, and a 3-D one from its lines if it has them. */
    if (target->reproducible)
        return filter->weights || filter->size[AXIS_Z] == 1 || filter_terms_cancel(filter);
    return target->algorithm != CONV_ALGORITHM_AUTO;
}

node_id fit_filters(graph *to, const node *old, const void *user) {
    const target *target = user;
    if (old->kind != NODE_CORRELATE)
        return graph_add(to, old);
    node fitted = *old;
    correlation *own = &fitted.correlate;
    /* The reference adds up a row in one running sum, which over so long a line would drift. */
    if (target->reproducible && filter_longest_side(own->filter) > CONV_MAX_FILTER_SIDE) {
        graph_check(to, FAIL(to->error, CONV_ERROR_UNSUPPORTED,
                             "a reproducible run takes a filter's side of up to %d",
                             CONV_MAX_FILTER_SIDE));
        return NO_NODE;
    }
    fitting fit = {.source = own->filter,
                   .term = own->term,
                   .axes = own->term ? (1 << FILTER_AXES) - 1 : 0,
                   .border = old->footprint.border,
                   .is_flipped = own->is_flipped,
                   .is_on_differences = own->is_on_differences,
                   .adds_differences = own->kernel_takes_differences,
                   /* A pair needs its least weights to their own precision. */
                   .has_whole_sum = own->keeps_digits && !old->is_pair && !target->reproducible,
                   .precise = to->real == CONV_F64,
                   .drawn = must_be_drawn(old, target)};
    /* Folding adds weights up, which changes the order of the sum and may hide a derivative. */
    const bool folds =
        !target->reproducible &&
        !(own->kernel_takes_differences && target->kernels_differentiate & WITH_ANY_DIFFERENCES);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        fit.order[axis] = target->order[axis];
        if (folds && node_keeps_place(to, old, axis) &&
            own->filter->size[fit.order[axis]] > 2 * old->extent[axis] + 1)
            fit.fold[axis] = old->extent[axis];
    }
    if (!graph_check(to, weights_find(target->weights, &fit, &own->weights, to->error)))
        return NO_NODE;
    const conv_filter *filter = own->weights->filter;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (node_keeps_place(to, old, axis)) {
            fitted.footprint.along[axis].before = filter->anchor[axis];
            fitted.footprint.along[axis].after = filter->size[axis] - 1 - filter->anchor[axis];
        }
    while (own->split < SPLIT_LINES && !split_is_allowed(&fitted, own->split, target))
        own->split++;
    return graph_add(to, &fitted);
}
