/* The sweep from the last node to the first. Each has its whole gradient when its turn comes, and
 * passes a share to its arguments. Values that a share needs are those of the forward nodes, which
 * the backward graph thus works out again. */
#include "graph/gradient.h"

#include "base/error.h"

typedef struct sweep {
    graph *graph;
    gradient *gradients;
    unsigned filtered_axes; /* as bits */
} sweep;

static bool has_footprint(const node *tested) {
    return node_is_load(tested) || tested->kind == NODE_CORRELATE ||
           tested->kind == NODE_CORRELATE_ARRAYS;
}

static unsigned find_filtered_axes(const graph *graph) {
    unsigned axes = 0;
    EACH_NODE (id, graph)
        for (int axis = 0; axis < FILTER_AXES && has_footprint(&graph->nodes[id]); axis++)
            axes |= (unsigned)!node_is_idle(graph, &graph->nodes[id], axis) << axis;
    return axes;
}

static gradient add(graph *graph, gradient a, gradient b) {
    if (fabs(a.gain) < fabs(b.gain))
        return (gradient){graph_arithmetic(graph, OP_SCALE, a.value,
                                           graph_constant(graph, a.gain / b.gain), b.value),
                          b.gain};
    if (fabs(a.gain) == fabs(b.gain))
        a.value = graph_arithmetic(graph, a.gain == b.gain ? OP_ADD : OP_SUBTRACT, a.value, b.value,
                                   NO_NODE);
    else
        a.value = graph_arithmetic(graph, OP_SCALE, b.value, graph_constant(graph, b.gain / a.gain),
                                   a.value);
    return a;
}

static void pass_to(const sweep *self, node_id id, gradient share) {
    if (!share.value || share.gain == 0)
        return;
    unsigned repeated_axes = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        repeated_axes |= (unsigned)(self->graph->nodes[id].extent[axis] == 1) << axis;
    share.value = graph_sum(self->graph, share.value, repeated_axes & self->filtered_axes);
    gradient *total = &self->gradients[id];
    *total = total->value ? add(self->graph, *total, share) : share;
}

/* A term's share of the gradient is its result over the magnitude, or 0 where that is 0. */
static void pass_through_magnitude(const sweep *self, node_id id, gradient own) {
    graph *graph = self->graph;
    node part = graph->nodes[id];
    const conv_filter *filter = part.correlate.filter;
    node_id results[CONV_MAX_TERMS], length = graph_constant(graph, 0), zero = length;
    for (int t = 0; t < filter->term_count; t++) {
        part.correlate.term = t + 1;
        node_id gain = graph_constant(graph, filter->terms[t].gain);
        results[t] = graph_arithmetic(graph, OP_MULTIPLY, graph_add(graph, &part), gain, NO_NODE);
        length = graph_arithmetic(graph, OP_HYPOT, length, results[t], zero);
    }
    for (int t = 0; t < filter->term_count; t++) {
        part.correlate.term = t + 1;
        node_id share = graph_arithmetic(graph, OP_DIVIDE_OR, results[t], length, zero);
        share = graph_arithmetic(graph, OP_MULTIPLY_GRADIENT, own.value, share, NO_NODE);
        pass_to(self, part.args[0],
                (gradient){graph_adjoint(graph, &part, share), own.gain * filter->terms[t].gain});
    }
}

/* out[i] = SUM(w[k] * in[i + k]) gives w[k] the gradient SUM(g[i] * in[k + i]): the same
 * correlation, with the output's gradient as its weights. */
static node_id to_weights(const sweep *self, const node *forward, node_id own) {
    graph *graph = self->graph;
    footprint swapped = forward->footprint;
    int64_t extent[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        struct axis_footprint *along = &swapped.along[axis];
        extent[axis] = graph->nodes[own].extent[axis];
        if (self->filtered_axes >> axis & 1 && !node_has_bank_along(graph, forward, axis)) {
            *along = (struct axis_footprint){along->start - along->before, 1, 0, extent[axis] - 1};
            extent[axis] = graph_arg(graph, forward, 1)->extent[axis];
        }
    }
    return graph_correlate_arrays(graph, forward->args[0], own, &swapped, extent);
}

static bool can_differentiate(const graph *graph, const node *tested) {
    if (tested->kind == NODE_CONVERT)
        return isnan(tested->convert.nodata) &&
               tested->extent[AXIS_CHANNEL] == graph_arg(graph, tested, 0)->extent[AXIS_CHANNEL];
    if (tested->kind == NODE_ENCODE)
        return !tested->args[1] && !tested->encode.as.has_nodata;
    return !tested->is_pair && !node_is(tested, OP_SRGB_DECODE) && !node_is(tested, OP_SRGB_ENCODE);
}

static void pass_through(const sweep *self, node_id id, gradient own) {
    graph *graph = self->graph;
    const node forward = graph->nodes[id];
    if (!can_differentiate(graph, &forward)) {
        graph_check(graph, FAIL(graph->error, CONV_ERROR_UNSUPPORTED,
                                "there is no gradient with missing data, alpha or linear light"));
    } else if (forward.kind == NODE_ENCODE) {
        pass_to(self, forward.args[0], own);
    } else if (forward.kind == NODE_ARITHMETIC) {
        for (int k = 0; k < MOST_ARGS && forward.args[k]; k++)
            if (graph_arg(graph, &forward, k)->kind != NODE_CONSTANT)
                pass_to(self, forward.args[k], gradient_of_arithmetic(graph, id, k, own));
    } else if (forward.kind == NODE_CORRELATE && forward.correlate.filter->magnitude &&
               !forward.correlate.term) {
        pass_through_magnitude(self, id, own);
    } else if (has_footprint(&forward)) {
        pass_to(self, forward.args[0],
                (gradient){graph_adjoint(graph, &forward, own.value), own.gain});
        if (forward.kind == NODE_CORRELATE_ARRAYS)
            pass_to(self, forward.args[1],
                    (gradient){to_weights(self, &forward, own.value), own.gain});
    }
}

void graph_propagate(graph *graph, gradient *gradients, node_id end) {
    const sweep self = {graph, gradients, find_filtered_axes(graph)};
    for (node_id id = end - 1; id > NO_NODE && graph->status == CONV_OK; id--)
        if (gradients[id].value)
            pass_through(&self, id, gradients[id]);
}
