/* Making correlations whose weights are a value of the graph. */
#include "base/numbers.h"
#include "graph/graph.h"

node_id graph_correlate_arrays(graph *graph, node_id samples, node_id weights,
                               const footprint *footprint, const int64_t extent[FILTER_AXES]) {
    node made = {NODE_CORRELATE_ARRAYS, {samples, weights}, graph->real, .footprint = *footprint};
    for (int axis = 0; axis < AXES; axis++)
        made.extent[axis] = axis < FILTER_AXES ? extent[axis]
                                               : max64(graph->nodes[samples].extent[axis],
                                                       graph->nodes[weights].extent[axis]);
    return graph_add(graph, &made);
}

node_id graph_reverse(graph *graph, node_id value, unsigned axes) {
    node made = convert_node(graph, value, 0, graph->nodes[value].extent[AXIS_CHANNEL]);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (axes >> axis & 1 && made.extent[axis] > 1)
            made.footprint.along[axis] = (struct axis_footprint){made.extent[axis] - 1, .step = -1};
    return node_keeps_places(graph, &made) ? value : graph_add(graph, &made);
}

node_id graph_repeat(graph *graph, node_id value, const int64_t extent[AXES]) {
    node made = graph->nodes[value];
    bool grows = false;
    for (int axis = 0; axis < AXES; axis++)
        grows |= extent[axis] > made.extent[axis];
    if (!grows)
        return value;
    value = graph_arithmetic(graph, OP_MULTIPLY, value, graph_constant(graph, 1), NO_NODE);
    for (int axis = 0; axis < AXES && value; axis++)
        graph->nodes[value].extent[axis] = max64(extent[axis], made.extent[axis]);
    return value;
}

node_id graph_sum(graph *graph, node_id value, unsigned axes) {
    footprint whole = {.border = CONV_BORDER_ZERO, .has_border = true};
    int64_t taps[AXES] = {1, 1, 1, 1, 1}, extent[FILTER_AXES];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t length = graph->nodes[value].extent[axis];
        taps[axis] = axes >> axis & 1 ? length : 1;
        extent[axis] = length + 1 - taps[axis];
        whole.along[axis] = (struct axis_footprint){.step = 1, .after = taps[axis] - 1};
    }
    if (taps[AXIS_X] * taps[AXIS_Y] * taps[AXIS_Z] == 1)
        return value;
    node_id ones = graph_repeat(graph, graph_constant(graph, 1), taps);
    return graph_correlate_arrays(graph, value, ones, &whole, extent);
}

node_id graph_normalize(graph *graph, node_id value, unsigned axes) {
    return graph_arithmetic(graph, OP_DIVIDE, value, graph_sum(graph, value, axes), NO_NODE);
}

node_id graph_correlate_by(graph *graph, node_id samples, node_id weights, unsigned axes, bool flip,
                           const int *anchor, conv_mode mode, conv_border border) {
    conv_filter shape = {0};
    node made = graph->nodes[samples];
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t length = graph->nodes[weights].extent[axis];
        const int side = shape.size[axis] = axes >> axis & 1 ? (int)length : 1;
        const int at = anchor && anchor[axis] >= 0 ? anchor[axis] : side / 2;
        shape.anchor[axis] = flip ? side - 1 - at : at;
        made.extent[axis] = max64(made.extent[axis], length / side);
    }
    node_set_footprint(&made, &shape, mode, border);
    return graph_correlate_arrays(graph, samples,
                                  flip ? graph_reverse(graph, weights, axes) : weights,
                                  &made.footprint, made.extent);
}
