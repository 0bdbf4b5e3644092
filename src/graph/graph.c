/* The list of nodes: growing it and rewriting it. */
#include "graph/graph.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"

enum { FIRST_CAPACITY = 8 };

conv_status graph_init(graph *graph, conv_type real, conv_error *error) {
    *graph = (struct graph){malloc(FIRST_CAPACITY * sizeof(node)), 1, FIRST_CAPACITY, real,
                            .error = error};
    if (!graph->nodes) {
        graph->end = 0;
        return OUT_OF_MEMORY(error);
    }
    graph->nodes[NO_NODE] = (node){.kind = NODE_KINDS, .extent = {1, 1, 1, 1, 1}};
    return CONV_OK;
}

void graph_release(graph *graph) {
    EACH_NODE (id, graph)
        free(graph->nodes[id].program);
    free(graph->nodes);
    free(graph->boxes);
    *graph = (struct graph){0};
}

bool graph_check(graph *graph, conv_status status) {
    if (graph->status == CONV_OK)
        graph->status = status;
    return graph->status == CONV_OK;
}

bool node_keeps_place(const graph *graph, const node *tested, int axis) {
    return tested->footprint.along[axis].start == 0 && tested->footprint.along[axis].step == 1 &&
           tested->extent[axis] == graph_arg(graph, tested, 0)->extent[axis];
}

bool nodes_have_one_footprint(const node *a, const node *b) {
    return memcmp(a->footprint.along, b->footprint.along, sizeof a->footprint.along) == 0 &&
           a->footprint.border == b->footprint.border &&
           a->footprint.has_border == b->footprint.has_border &&
           memcmp(a->extent, b->extent, sizeof a->extent) == 0;
}

bool node_keeps_places(const graph *graph, const node *tested) {
    return node_keeps_place(graph, tested, AXIS_X) && node_keeps_place(graph, tested, AXIS_Y) &&
           node_keeps_place(graph, tested, AXIS_Z);
}

/* Asked for a place outside, a node gives the value at the other end only if it is made alike at
 * every place, from values that wrap round with the same period. */
static unsigned periodic_axes(const graph *graph, const node *added) {
    unsigned axes = added->kind == NODE_CORRELATE_ARRAYS ? 0 : (1 << FILTER_AXES) - 1;
    for (int k = 0; k < MOST_ARGS; k++)
        if (added->args[k])
            axes &= graph_arg(graph, added, k)->periodic_axes;
    if (!node_is_load(added) && !node_is_filter(added))
        return axes;
    if (added->footprint.border != CONV_BORDER_WRAP || node_is_adjoint(added))
        return 0;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const bool turns_round = added->kind == NODE_CONVERT && added->footprint.has_border &&
                                 added->footprint.along[axis].step == 1 &&
                                 added->extent[axis] == graph_arg(graph, added, 0)->extent[axis];
        if (!node_keeps_place(graph, added, axis) && !turns_round)
            axes &= ~(1u << axis);
    }
    return axes;
}

static node_id append(graph *graph, const node *added) {
    assert(added->args[0] < graph->end && added->args[1] < graph->end &&
           added->args[2] < graph->end);
    node *own = memcpy(&graph->nodes[graph->end], added, sizeof *added);
    own->periodic_axes = periodic_axes(graph, own);
    return graph->end++;
}

node_id graph_add(graph *graph, const node *added) {
    if (graph->status != CONV_OK)
        return NO_NODE;
    if (graph->end < graph->capacity)
        return append(graph, added);
    const node copy = *added; /* which may lie in the list */
    node *more = realloc(graph->nodes, 2 * (size_t)graph->capacity * sizeof *more);
    if (!graph_check(graph, more ? CONV_OK : OUT_OF_MEMORY(graph->error)))
        return NO_NODE;
    graph->nodes = more;
    graph->capacity *= 2;
    return append(graph, &copy);
}

static void count_uses(graph *graph) {
    EACH_NODE (id, graph)
        graph->nodes[id].uses = graph->nodes[id].result || graph->nodes[id].stage;
    for (node_id id = graph->end - 1; id > NO_NODE; id--)
        for (int k = 0; k < MOST_ARGS && graph->nodes[id].uses; k++)
            graph->nodes[graph->nodes[id].args[k]].uses++;
}

conv_status graph_rewrite(graph *from, rewrite_fn *rewrite, const void *user, graph *to) {
    count_uses(from);
    graph old = *from;
    node_id *new_ids = calloc((size_t)old.end, sizeof *new_ids);
    if (graph_check(to, graph_init(to, old.real, old.error)) && !new_ids)
        to->status = OUT_OF_MEMORY(old.error);
    for (node_id id = 1; id < old.end && to->status == CONV_OK; id++) {
        node moved = old.nodes[id];
        if (!moved.uses)
            continue;
        for (int k = 0; k < MOST_ARGS; k++)
            moved.args[k] = new_ids[moved.args[k]];
        new_ids[id] = rewrite ? rewrite(to, &moved, user) : graph_add(to, &moved);
    }
    free(new_ids);
    if (to == from)
        graph_release(&old);
    return to->status;
}
