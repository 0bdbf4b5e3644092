/* A correlation with a step that no kernel takes works out every place from its first to its last,
 * and is then read with that step. Where a filter goes in several passes, each later one still has
 * only the rows and pages that are kept. */
#include "graph/lower/lower.h"

node_id take_out_steps(graph *to, const node *old, const void *user) {
    (void)user;
    node dense = *old;
    footprint stepped = convert_node(to, NO_NODE, 0, 1).footprint;
    bool has_step = false;
    for (int axis = 0; axis < FILTER_AXES && old->kind == NODE_CORRELATE; axis++) {
        const int64_t step = stepped.along[axis].step = old->footprint.along[axis].step;
        dense.footprint.along[axis].step = 1;
        dense.extent[axis] = step * (old->extent[axis] - 1) + 1;
        has_step |= step > 1;
    }
    const node_id all = graph_add(to, &dense);
    return has_step ? graph_reread(to, all, &stepped, old->extent) : all;
}
