/* A correlation with a step that no kernel takes works out every place from its first to its last,
 * and is then read with that step. Where a filter goes in several passes, each later one still has
 * only the rows and pages that are kept. */
#include "graph/lower/lower.h"

/* A kernel takes a step only within the pages of a flat filter. */
static bool kernel_may_step(const node *correlate) {
    const weights *own = correlate->correlate.weights;
    return own->analysis.trimmed.depth == 1 &&
           correlate->footprint.along[weights_stand_for_z(own) ? AXIS_Y : AXIS_Z].step == 1;
}

node_id take_out_steps(graph *to, const node *old, const void *user) {
    const target *target = user;
    if (old->kind != NODE_CORRELATE || !node_has_step(old) ||
        (target->kernels_step && kernel_may_step(old)))
        return graph_add(to, old);
    node dense = *old;
    footprint stepped = convert_node(to, NO_NODE, 0, 1).footprint;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t step = stepped.along[axis].step = old->footprint.along[axis].step;
        dense.footprint.along[axis].step = 1;
        dense.extent[axis] = step * (old->extent[axis] - 1) + 1;
    }
    return graph_reread(to, graph_add(to, &dense), &stepped, old->extent);
}
