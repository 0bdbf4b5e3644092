/* Two passes for a device that can work small filters out inside a program. The first cuts each
 * such filter into lines, and the second makes the lines NODE_FUSED_SUMs. fuse_pointwise() then
 * compiles them with the arithmetic round them. */
#include "graph/lower/lower.h"

/* Up to this width, a sum over the whole rectangle costs less than a trip through local memory. */
enum { WIDEST_UNSPLIT = 3 };

static bool has_short_lines(const conv_filter *filter) {
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (filter->size[axis] > LONGEST_FUSED_LINE)
            return false;
    return true;
}

node_id split_for_fusing(graph *to, const node *old, const void *user) {
    node changed = *old;
    if (old->kind != NODE_CORRELATE || !has_short_lines(old->correlate.weights->filter))
        return graph_add(to, old);
    const stencil *drawn = &old->correlate.weights->analysis.trimmed;
    const bool is_small = drawn->weights && drawn->depth == 1 && drawn->width <= WIDEST_UNSPLIT &&
                          drawn->height <= WIDEST_FUSED_FILTER;
    const split wanted = is_small ? SPLIT_NONE : SPLIT_LINES;
    if (split_is_allowed(old, wanted, user))
        changed.correlate.split = wanted;
    return graph_add(to, &changed);
}

static bool can_fuse(const graph *graph, const node *correlate) {
    const analysis *found = &correlate->correlate.weights->analysis;
    const stencil *filter = &found->trimmed;
    const bool is_line = filter->width == 1 || filter->height == 1;
    const int longest = is_line ? LONGEST_FUSED_LINE : WIDEST_FUSED_FILTER;
    bool fits = filter->weights && !correlate->correlate.kernel_takes_differences &&
                found->members == 1 && filter->depth == 1 && filter->width <= longest &&
                filter->height <= longest;
    /* Only an axis with taps has a border. */
    for (int axis = 0; axis < FILTER_AXES; axis++)
        fits &= correlate->footprint.along[axis].step <= LONGEST_FUSED_STEP &&
                graph_arg(graph, correlate, 0)->extent[axis] <= LONGEST_FUSED_AXIS &&
                (correlation_reaches(correlate, axis) || !node_grows(graph, correlate, axis));
    return fits;
}

static bool can_fuse_pair(const graph *graph, const node *pair) {
    while (pair->kind == NODE_CORRELATE && can_fuse(graph, pair))
        pair = graph_arg(graph, pair, 0);
    return pair->kind == NODE_PAIR;
}

/* Direct sums keep all that a pair's kernel must promise, so its parts can go their own ways. */
// NOLINTNEXTLINE(misc-no-recursion): once for each axis
static node_id part_alone(graph *to, node_id pair, int part) {
    node sum = to->nodes[pair];
    if (sum.kind == NODE_PAIR)
        return sum.args[part];
    sum.kind = NODE_FUSED_SUM;
    sum.is_pair = false;
    sum.args[0] = part_alone(to, sum.args[0], part);
    sum.extent[AXIS_CHANNEL] = graph_arg(to, &sum, 0)->extent[AXIS_CHANNEL];
    return graph_add(to, &sum);
}

/* A part may have been repeated to the pair's shape. Only its channels can do without that. */
static bool parts_have_its_shape(const graph *graph, const node *pair) {
    while (pair->kind == NODE_CORRELATE)
        pair = graph_arg(graph, pair, 0);
    for (int part = 0; part < 2; part++)
        for (int axis = 0; axis < AXES; axis++)
            if (axis != AXIS_CHANNEL &&
                graph_arg(graph, pair, part)->extent[axis] != pair->extent[axis])
                return false;
    return true;
}

node_id fuse_sums(graph *to, const node *old, const void *user) {
    (void)user;
    const node *source = graph_arg(to, old, 0);
    if (old->kind == NODE_CONVERT && source->is_pair && node_keeps_places(to, old) &&
        !old->footprint.has_border && can_fuse_pair(to, source) && parts_have_its_shape(to, source))
        return part_alone(to, old->args[0], old->convert.part);
    node fused = *old;
    if (old->kind == NODE_CORRELATE && !old->is_pair && can_fuse(to, old))
        fused.kind = NODE_FUSED_SUM;
    return graph_add(to, &fused);
}
