/* The adjoints of linear nodes. A correlation pads its input by the border, sums, and keeps some of
 * the results. Its adjoint undoes these from the last to the first:
 *
 *     put zeros between the gradients -> correlate with the flipped weights -> fold the margins
 *
 * Most need no fold, and then cost one pass like the forward one. A conversion is a correlation by
 * one tap. */
#include "base/error.h"
#include "base/numbers.h"
#include "graph/gradient.h"

bool node_is_idle(const graph *graph, const node *tested, int axis) {
    const struct axis_footprint *along = &tested->footprint.along[axis];
    return (node_keeps_place(graph, tested, axis) && along->before + along->after == 0) ||
           (tested->kind == NODE_CORRELATE_ARRAYS && node_has_bank_along(graph, tested, axis));
}

static bool is_mirrored(const double *values, int64_t count, int64_t side, int64_t stride) {
    for (int64_t k = 0; k < count; k++)
        if (values[k] != values[k + (side - 1 - 2 * (k / stride % side)) * stride])
            return false;
    return true;
}

/* Whether it is its own mirror image about its anchor, along each axis. */
static bool is_even(const conv_filter *filter) {
    int64_t stride = 1;
    for (int axis = 0; axis < FILTER_AXES; stride *= filter->size[axis++]) {
        const int side = filter->size[axis];
        if (2 * filter->anchor[axis] + 1 != side ||
            (filter->weights &&
             !is_mirrored(filter->weights, filter->members * filter_volume(filter), side, stride)))
            return false;
        for (int t = 0; t < filter->term_count; t++)
            if (!is_mirrored(filter->terms[t].lines[axis], side, side, 1))
                return false;
    }
    return true;
}

static node load_of(const graph *graph, node_kind kind, node_id value) {
    node made = convert_node(graph, value, 0, graph->nodes[value].extent[AXIS_CHANNEL]);
    made.kind = kind;
    return made;
}

/* Such a load counts places from the start of the axis, and a border's period, in 32 bits. */
static node_id add_adjoint(graph *graph, const node *adjoint) {
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (adjoint->extent[axis] > INT64_C(1) << 29)
            graph_check(
                graph,
                FAIL(
                    graph->error, CONV_ERROR_UNSUPPORTED,
                    "with this step or border, a gradient has at most 2^29 samples along an axis"));
    return graph_add(graph, adjoint);
}

/* The adjoint of an adjoint is the step or the padding that it came from. */
static node_id undo_adjoint(graph *graph, const node *adjoint, node_id own) {
    node made = load_of(graph, NODE_CONVERT, own);
    made.footprint.border = adjoint->footprint.border;
    made.footprint.has_border = adjoint->kind == NODE_FOLD;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const struct axis_footprint *along = &adjoint->footprint.along[axis];
        made.footprint.along[axis] = (struct axis_footprint){-along->before, .step = along->step};
        if (!node_is_idle(graph, adjoint, axis))
            made.extent[axis] = graph_arg(graph, adjoint, 0)->extent[axis];
    }
    return graph_add(graph, &made);
}

/* The zeros go on to the input's end where they can, which spares some borders their fold. */
static node_id upsample(graph *graph, const node *forward, node_id own) {
    node made = load_of(graph, NODE_UPSAMPLE, own);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const struct axis_footprint *along = &forward->footprint.along[axis];
        const int64_t whole = graph_arg(graph, forward, 0)->extent[axis];
        made.footprint.along[axis].step = along->step;
        made.extent[axis] = along->start == 0 && divide_up(whole, along->step) == made.extent[axis]
                                ? whole
                                : along->step * (made.extent[axis] - 1) + 1;
    }
    return node_keeps_places(graph, &made) ? own : add_adjoint(graph, &made);
}

/* A circular correlation's adjoint is circular. And mirroring the samples between two places is
 * circular with twice the period, where an even filter keeps their symmetry. */
static bool keeps_border(const graph *graph, const node *forward, node_id own) {
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (!node_is_idle(graph, forward, axis) &&
            (forward->footprint.along[axis].start != 0 ||
             graph->nodes[own].extent[axis] != graph_arg(graph, forward, 0)->extent[axis]))
            return false;
    return forward->footprint.border == CONV_BORDER_WRAP ||
           (forward->footprint.border == CONV_BORDER_SYMMETRIC && forward->kind == NODE_CORRELATE &&
            is_even(forward->correlate.filter));
}

/* Axes as bits, along which a conversion goes backwards or a correlation has taps. */
static unsigned axes_to_reverse(const node *forward) {
    unsigned axes = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const struct axis_footprint *along = &forward->footprint.along[axis];
        axes |= (unsigned)(forward->kind == NODE_CONVERT ? along->step < 0
                                                         : along->before + along->after > 0)
                << axis;
    }
    return axes;
}

/* `spread` has the adjoint's footprint and extents. */
static node_id add_spread(graph *graph, const node *forward, node spread) {
    if (forward->kind == NODE_CORRELATE_ARRAYS) {
        node_id flipped = graph_reverse(graph, forward->args[1], axes_to_reverse(forward));
        return graph_correlate_arrays(graph, spread.args[0], flipped, &spread.footprint,
                                      spread.extent);
    }
    if (forward->kind == NODE_CONVERT)
        return node_keeps_places(graph, &spread) ? spread.args[0] : graph_add(graph, &spread);
    spread.kind = NODE_CORRELATE;
    spread.correlate = forward->correlate;
    spread.correlate.is_flipped ^= !is_even(forward->correlate.filter);
    return graph_add(graph, &spread);
}

node_id graph_adjoint(graph *graph, const node *forward, node_id own) {
    if (node_is_adjoint(forward))
        return undo_adjoint(graph, forward, own);
    if (forward->kind == NODE_CONVERT && axes_to_reverse(forward))
        return graph_reverse(graph, own, axes_to_reverse(forward));
    own = upsample(graph, forward, own);
    const bool is_kept = keeps_border(graph, forward, own);
    const bool has_margins = !is_kept && forward->footprint.border != CONV_BORDER_ZERO;
    node spread = load_of(graph, NODE_CONVERT, own), fold = load_of(graph, NODE_FOLD, own);
    spread.footprint.border = is_kept ? forward->footprint.border : CONV_BORDER_ZERO;
    spread.footprint.has_border = true;
    fold.footprint.border = forward->footprint.border;
    bool folds = false;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        struct axis_footprint along = forward->footprint.along[axis];
        struct axis_footprint *margins = &fold.footprint.along[axis];
        if (node_is_idle(graph, forward, axis))
            continue;
        if (forward->kind == NODE_CONVERT)
            along.before = along.after = 0;
        const int64_t length = graph_arg(graph, forward, 0)->extent[axis];
        if (has_margins) {
            margins->before = max64(along.before - along.start, 0);
            margins->after = max64(along.start + spread.extent[axis] + along.after - length, 0);
        }
        spread.footprint.along[axis] =
            (struct axis_footprint){-margins->before - along.start, 1, along.after, along.before};
        spread.extent[axis] = margins->before + length + margins->after;
        fold.extent[axis] = length;
        folds |= spread.extent[axis] > length;
    }
    fold.args[0] = add_spread(graph, forward, spread);
    return folds ? add_adjoint(graph, &fold) : fold.args[0];
}
