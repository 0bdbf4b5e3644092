/* Makes one node of any that are equal, so that what is written twice is worked out once, and one
 * factor of a gain that is then scaled. */
#include "graph/lower/lower.h"

static bool is_same_number(double a, double b) {
    return (a == b && !signbit(a) == !signbit(b)) || (isnan(a) && isnan(b));
}

/* Filters that differ may still have a pass in common. */
static bool are_same_weights(const weights *a, const weights *b) {
    return a == b || (a->fit.axes == b->fit.axes && a->fit.drawn == b->fit.drawn &&
                      a->fit.has_whole_sum == b->fit.has_whole_sum &&
                      filters_are_equal(a->filter, b->filter));
}

static bool is_same(const node *a, const node *b) {
    if (a->kind != b->kind || memcmp(a->args, b->args, sizeof a->args) != 0)
        return false;
    switch (a->kind) {
    case NODE_CONSTANT:
        return is_same_number(a->constant.value, b->constant.value) &&
               a->constant.parameter == b->constant.parameter;
    case NODE_CONVERT:
        return nodes_have_one_footprint(a, b) && a->convert.channel == b->convert.channel &&
               a->convert.part == b->convert.part &&
               is_same_number(a->convert.nodata, b->convert.nodata) &&
               is_same_number(a->convert.outside, b->convert.outside);
    case NODE_ARITHMETIC:
        return a->operation == b->operation && memcmp(a->extent, b->extent, sizeof a->extent) == 0;
    case NODE_CORRELATE_ARRAYS:
    case NODE_UPSAMPLE:
    case NODE_FOLD:
        return nodes_have_one_footprint(a, b);
    case NODE_CORRELATE:
        return nodes_have_one_footprint(a, b) &&
               are_same_weights(a->correlate.weights, b->correlate.weights) &&
               a->correlate.split == b->correlate.split;
    default:
        return a->kind == NODE_PAIR;
    }
}

static node join_factors(graph *to, node scale) {
    const node *product = graph_arg(to, &scale, 0), *factor = graph_arg(to, &scale, 1);
    if (!(node_is(&scale, OP_SCALE) || node_is(&scale, OP_SCALE_ABSOLUTE)) ||
        !node_is(product, OP_MULTIPLY) || !node_is_number(factor) ||
        !node_is_number(graph_arg(to, product, 1)))
        return scale;
    /* Two factors may leave the range together, though the samples bring each product back. */
    const double joined = factor->constant.value * graph_arg(to, product, 1)->constant.value;
    if (factor->constant.value != 0 &&
        !(to->real == CONV_F64 ? isnormal(joined) : isnormal((float)joined)))
        return scale;
    scale.args[0] = product->args[0];
    scale.args[1] = graph_constant(to, joined);
    return scale;
}

node_id merge_nodes(graph *to, const node *old, const void *user) {
    (void)user;
    node wanted = join_factors(to, *old);
    /* An equal node comes after the first argument. */
    for (node_id id = wanted.args[0] + 1; id < to->end; id++)
        if (is_same(&to->nodes[id], &wanted))
            return id;
    return graph_add(to, &wanted);
}
