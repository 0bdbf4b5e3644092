/* A correlation of arrays reads and writes reals with any strides. So it takes the place of the
 * conversions before it and of the encoding after it, where those change nothing. */
#include "graph/lower/lower.h"

static node_id source_of(const graph *graph, node_id value) {
    const node *convert = &graph->nodes[value], *source = graph_arg(graph, convert, 0);
    const bool changes_nothing = only_converts(graph, convert) && source->type == graph->real &&
                                 convert->extent[AXIS_CHANNEL] == source->extent[AXIS_CHANNEL];
    return changes_nothing ? convert->args[0] : value;
}

node_id fuse_arrays(graph *to, const node *old, const void *user) {
    node fused = *old;
    if (old->kind == NODE_CORRELATE_ARRAYS) {
        fused.args[0] = source_of(to, old->args[0]);
        fused.args[1] = source_of(to, old->args[1]);
        return graph_add(to, &fused);
    }
    fused = *graph_arg(to, old, 0);
    correlation scale;
    const bool changes_nothing = take_scale(to, old, &scale)
                                     ? scale.scale == 1 && scale.bias == 0 && !scale.absolute
                                     : old->kind == NODE_ENCODE && old->type == to->real &&
                                           !old->args[1] && kernels_encode(to, old, user);
    if (fused.kind != NODE_CORRELATE_ARRAYS || fused.uses > 1 || fused.result || !changes_nothing ||
        memcmp(fused.extent, old->extent, sizeof fused.extent) != 0)
        return graph_add(to, old);
    fused.uses = old->uses;
    fused.result = old->result;
    fused.stage = old->stage;
    return graph_add(to, &fused);
}
