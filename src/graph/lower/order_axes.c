/* Exchanges x, y and z in every shape, so that x can be the axis that lies along the memory. */
#include "graph/lower/lower.h"

node_id order_axes(graph *to, const node *old, const void *user) {
    const target *target = user;
    node turned = *old;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        turned.extent[axis] = old->extent[target->order[axis]];
        turned.footprint.along[axis] = old->footprint.along[target->order[axis]];
    }
    return graph_add(to, &turned);
}
