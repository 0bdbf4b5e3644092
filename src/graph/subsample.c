/* The places sink through arithmetic, as far as the nodes that have a footprint:
 *
 *     subsample(a + correlate(b)) = subsample(a) + correlate(b) at those places only
 *
 * A correlation that a later one needs at every place is worked out once, and read again. */
#include "graph/subsample.h"

#include <stdlib.h>

#include "base/error.h"
#include "graph/lower/lower.h"

typedef struct usage {
    bool is_whole, is_subsampled;
    node_id subsampled;
} usage;

static bool is_pointwise(const graph *graph, const node *value) {
    const bool is_part = value->kind == NODE_CONVERT && graph_arg(graph, value, 0)->is_pair;
    return value->kind == NODE_ARITHMETIC || value->kind == NODE_ENCODE || is_part;
}

static void find_usage(const graph *graph, usage *nodes) {
    for (node_id id = graph->end - 1; id > NO_NODE; id--) {
        const node *user = &graph->nodes[id];
        const bool passes_on = is_pointwise(graph, user);
        for (int k = 0; k < MOST_ARGS; k++) {
            usage *arg = &nodes[user->args[k]];
            arg->is_subsampled |= nodes[id].is_subsampled && passes_on;
            arg->is_whole |= nodes[id].is_whole || (nodes[id].is_subsampled && !passes_on);
        }
    }
}

/* A load that steps applies no border. */
static bool can_move(const graph *graph, const node *value, bool is_whole) {
    if (value->kind == NODE_CONVERT)
        return !value->footprint.has_border;
    bool stays_inside = value->kind == NODE_CORRELATE && !is_whole;
    for (int axis = 0; axis < FILTER_AXES && stays_inside; axis++)
        stays_inside = !node_grows(graph, value, axis);
    return stays_inside;
}

static node_id subsample(graph *graph, const lattice *kept, node_id id, const usage *nodes) {
    node moved = graph->nodes[id];
    const bool passes_on = is_pointwise(graph, &moved);
    const bool is_read_again = !passes_on && !can_move(graph, &moved, nodes[id].is_whole);
    if (is_read_again)
        moved.footprint = convert_node(graph, id, 0, 1).footprint;
    bool changes = false;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const struct axis_lattice *places = &kept->along[axis];
        struct axis_footprint *along = &moved.footprint.along[axis];
        if (moved.extent[axis] != places->extent || places->count == places->extent)
            continue;
        changes = true;
        moved.extent[axis] = places->count;
        if (!passes_on) {
            along->start += along->step * places->start;
            along->step *= places->count > 1 ? places->step : 1;
        }
    }
    if (!changes)
        return id;
    if (is_read_again)
        return graph_reread(graph, id, &moved.footprint, moved.extent);
    for (int k = 0; k < MOST_ARGS && passes_on; k++)
        moved.args[k] = nodes[moved.args[k]].subsampled;
    return graph_add(graph, &moved);
}

void graph_subsample(graph *graph, const lattice *kept, node_id *values, int count) {
    bool keeps_all = true;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        keeps_all &= kept->along[axis].count == kept->along[axis].extent;
    if (keeps_all)
        return;
    const node_id end = graph->end;
    usage *nodes = calloc((size_t)end, sizeof *nodes);
    if (!nodes) {
        graph_check(graph, OUT_OF_MEMORY(graph->error));
        return;
    }
    for (int k = 0; k < count; k++)
        nodes[values[k]].is_subsampled = true;
    find_usage(graph, nodes);
    for (node_id id = 1; id < end; id++)
        if (nodes[id].is_subsampled)
            nodes[id].subsampled = subsample(graph, kept, id, nodes);
    for (int k = 0; k < count; k++)
        values[k] = nodes[values[k]].subsampled;
    free(nodes);
}
