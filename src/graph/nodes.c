/* Making each kind of node, with the shape that it has. */
#include <assert.h>

#include "base/numbers.h"
#include "graph/graph.h"

/* Each output depends on the input at its own place. */
static const footprint own_place = {
    {{.step = 1}, {.step = 1}, {.step = 1}}, CONV_BORDER_WRAP, false};

/* Of reals, as large as its arguments together. */
static node node_over(const graph *graph, node_kind kind, node_id a, node_id b, node_id c) {
    node made = {kind, {a, b, c}, graph->real, {1, 1, 1, 1, 1}, .footprint = own_place};
    for (int k = 0; k < MOST_ARGS; k++)
        for (int axis = 0; axis < AXES; axis++) {
            int64_t extent = graph_arg(graph, &made, k)->extent[axis];
            assert(extent == 1 || made.extent[axis] == 1 || extent == made.extent[axis]);
            made.extent[axis] = max64(made.extent[axis], extent);
        }
    return made;
}

node_id graph_input(graph *graph, int index, conv_type type, const int64_t extent[AXES]) {
    node made = {NODE_INPUT, .type = type, .footprint = own_place, .input = index};
    memcpy(made.extent, extent, sizeof made.extent);
    return graph_add(graph, &made);
}

node_id graph_constant(graph *graph, double value) {
    node made = node_over(graph, NODE_CONSTANT, NO_NODE, NO_NODE, NO_NODE);
    made.constant.value = value;
    made.constant.parameter = 0;
    return graph_add(graph, &made);
}

node_id graph_parameter(graph *graph, int index) {
    assert(index < MOST_PARAMETERS);
    node made = node_over(graph, NODE_CONSTANT, NO_NODE, NO_NODE, NO_NODE);
    made.constant.value = 0;
    made.constant.parameter = index + 1;
    return graph_add(graph, &made);
}

node_id graph_arithmetic(graph *graph, int operation, node_id a, node_id b, node_id c) {
    node made = node_over(graph, NODE_ARITHMETIC, a, b, c);
    made.operation = operation;
    return graph_add(graph, &made);
}

node_id graph_pair(graph *graph, node_id products, node_id weights) {
    node made = node_over(graph, NODE_PAIR, products, weights, NO_NODE);
    made.is_pair = true;
    return graph_add(graph, &made);
}

node convert_node(const graph *graph, node_id array, int64_t first_channel, int64_t channels) {
    node made = node_over(graph, NODE_CONVERT, array, NO_NODE, NO_NODE);
    made.extent[AXIS_CHANNEL] = channels;
    made.convert.channel = first_channel;
    made.convert.part = 0;
    made.convert.nodata = NAN;
    made.convert.outside = 0;
    return made;
}

node border_node(const graph *graph, node_id value, conv_border border, double outside) {
    node made = graph->nodes[value];
    if (made.kind != NODE_CONVERT || made.footprint.has_border || !node_keeps_places(graph, &made))
        made = convert_node(graph, value, 0, made.extent[AXIS_CHANNEL]);
    made.footprint.border = border;
    made.footprint.has_border = true;
    made.convert.outside = outside;
    return made;
}

node_id graph_part(graph *graph, node_id pair, int part) {
    node made = convert_node(graph, pair, 0, graph->nodes[pair].extent[AXIS_CHANNEL]);
    made.convert.part = part;
    return graph_add(graph, &made);
}

int64_t mode_start(conv_mode mode, const conv_filter *filter, int axis) {
    if (mode == CONV_MODE_SAME)
        return 0;
    return filter->anchor[axis] - (mode == CONV_MODE_FULL ? filter->size[axis] - 1 : 0);
}

int64_t mode_growth(conv_mode mode, const conv_filter *filter, int axis) {
    int64_t halo = filter->size[axis] - 1;
    return mode == CONV_MODE_SAME ? 0 : mode == CONV_MODE_FULL ? halo : -halo;
}

void node_set_footprint(node *changed, const conv_filter *filter, conv_mode mode,
                        conv_border border) {
    changed->footprint.border = border;
    changed->footprint.has_border = true;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        changed->footprint.along[axis] =
            (struct axis_footprint){mode_start(mode, filter, axis), 1, filter->anchor[axis],
                                    filter->size[axis] - 1 - filter->anchor[axis]};
        changed->extent[axis] += mode_growth(mode, filter, axis);
    }
}

node correlate_node(const graph *graph, node_id value, const conv_filter *filter, conv_mode mode,
                    conv_border border) {
    node made = node_over(graph, NODE_CORRELATE, value, NO_NODE, NO_NODE);
    made.is_pair = graph->nodes[value].is_pair;
    made.correlate = (correlation){filter, .scale = 1, .alpha_gain = 1};
    node_set_footprint(&made, filter, mode, border);
    return made;
}

node_id graph_encode(graph *graph, node_id colours, node_id last, node_id for_nan,
                     const encoding *as, bool nan_is_missing) {
    node made = node_over(graph, NODE_ENCODE, colours, last, for_nan);
    made.type = as->type;
    made.extent[AXIS_CHANNEL] += last != NO_NODE;
    made.encode.as = *as;
    made.encode.nan_is_missing = nan_is_missing;
    return graph_add(graph, &made);
}

void graph_set_result(graph *graph, node_id encoded, int index) {
    assert(index < MOST_RESULTS && (!encoded || graph->nodes[encoded].kind == NODE_ENCODE));
    graph->nodes[encoded].result = index + 1;
}
