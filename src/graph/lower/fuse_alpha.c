/* Kernels can filter interleaved colours and alpha in one pass, under the three rules of
 * core/problem.h. This finds the graphs that those rules stand for, with c the colours and a alpha:
 *
 *     rule       colours, before the scale and bias      alpha
 *     KEPT       correlate(c)                            a * gain
 *     BLURRED    correlate(c)                            snap(correlate(a) * gain)
 *     WEIGHTED   the mean of correlate(pair(c * a, a))   the same */
#include "graph/lower/lower.h"

/* Argument `index` of a node with that operation, or else the node that stands for none. */
static const node *arg_of(const graph *graph, const node *user, int operation, int index) {
    return node_is(user, operation) ? graph_arg(graph, user, index) : graph->nodes;
}

static bool is_number(const node *tested, double value) {
    return node_is_number(tested) && tested->constant.value == value;
}

static bool is_whole_filter(const node *tested) {
    return tested->kind == NODE_CORRELATE && tested->footprint.has_border &&
           !node_has_step(tested) && !tested->correlate.weights->fit.term;
}

/* Whether `mean` is the first part of a pair over the second, or 0. */
static bool is_mean_of(const graph *graph, const node *mean, const node **sums) {
    const node *top = arg_of(graph, mean, OP_DIVIDE_OR, 0);
    const node *bottom = arg_of(graph, mean, OP_DIVIDE_OR, 1);
    *sums = graph_arg(graph, top, 0);
    return top->kind == NODE_CONVERT && bottom->kind == NODE_CONVERT && (*sums)->is_pair &&
           top->args[0] == bottom->args[0] && top->convert.part == 0 && bottom->convert.part == 1 &&
           is_number(graph_arg(graph, mean, 2), 0);
}

/* The NODE_CONVERTs of c and a, and the correlations of each; that of a kept alpha is NULL. */
typedef struct match {
    const node *colours, *alpha, *colour_sums, *alpha_sums;
    correlation correlate;
} match;

static bool match_alpha(const graph *graph, const node *encode, match *found) {
    const node *product = graph_arg(graph, encode, 1);
    bool is_blurred =
        is_number(arg_of(graph, product, OP_SNAP_TO_OPAQUE, 1), type_full_scale(encode->type));
    product = is_blurred ? graph_arg(graph, product, 0) : product;
    const node *gain = arg_of(graph, product, OP_MULTIPLY, 1);
    found->alpha = arg_of(graph, product, OP_MULTIPLY, 0);
    if (!node_is_number(gain) || (is_blurred && !is_whole_filter(found->alpha)))
        return false;
    found->correlate.alpha_gain = gain->constant.value;
    found->correlate.alpha = is_blurred ? ALPHA_BLURRED : ALPHA_KEPT;
    if (is_blurred) {
        found->alpha_sums = found->alpha;
        found->alpha = graph_arg(graph, found->alpha, 0);
    }
    return true;
}

static bool match_colours(const graph *graph, const node *encode, match *found) {
    const node *scale = graph_arg(graph, encode, 0), *value = graph_arg(graph, scale, 0);
    if (!take_scale(graph, scale, &found->correlate))
        return false;
    if (is_whole_filter(value)) {
        found->colour_sums = value;
        found->colours = graph_arg(graph, value, 0);
        return true;
    }
    if (!found->alpha_sums || !is_mean_of(graph, value, &found->colour_sums) ||
        !is_whole_filter(found->colour_sums))
        return false;
    const node *pair = graph_arg(graph, found->colour_sums, 0),
               *product = graph_arg(graph, pair, 0);
    found->colours = arg_of(graph, product, OP_MULTIPLY, 0);
    found->correlate.alpha = ALPHA_WEIGHTED;
    return pair->kind == NODE_PAIR && graph_arg(graph, pair, 1) == found->alpha &&
           arg_of(graph, product, OP_MULTIPLY, 1) == found->alpha;
}

/* Whether c and a are all the channels of one array, under one filter and at the same places. */
static bool go_together(const graph *graph, const match *found) {
    const node *sums = found->colour_sums, *alpha = found->alpha, *other = found->alpha_sums;
    const int64_t colours = found->colours->extent[AXIS_CHANNEL];
    if (!only_converts(graph, found->colours) || alpha->kind != NODE_CONVERT ||
        alpha->args[0] != found->colours->args[0] || !isnan(alpha->convert.nodata) ||
        found->colours->convert.channel != 0 || alpha->convert.channel != colours ||
        graph_arg(graph, alpha, 0)->extent[AXIS_CHANNEL] != colours + 1)
        return false;
    if (other &&
        (other->correlate.filter != sums->correlate.filter ||
         other->footprint.border != sums->footprint.border || !only_converts(graph, alpha)))
        return false;
    const node *moved = other ? other : alpha;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (moved->footprint.along[axis].start != sums->footprint.along[axis].start ||
            moved->extent[axis] != sums->extent[axis])
            return false;
    return true;
}

static bool kernels_can(const graph *graph, const node *encode, const match *found,
                        const target *target) {
    const node *source = graph_arg(graph, found->colours, 0), *sums = found->colour_sums;
    bool stays_inside = encode->result || sums->footprint.border != CONV_BORDER_WRAP;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        stays_inside &= !node_grows(graph, sums, axis) && sums->extent[axis] <= CONV_MAX_IMAGE_SIDE;
    struct target unsigned_only = {.kernels_serve = 0};
    return stays_inside && graph->real == CONV_F32 && encode->extent[AXIS_CHANNEL] % 2 == 0 &&
           sums->correlate.weights->analysis.trimmed.depth == 1 &&
           kernels_take(graph, source->type, &unsigned_only) &&
           kernels_encode(graph, encode, &unsigned_only) &&
           layout_of(graph, source, target) == LAYOUT_INTERLEAVED &&
           layout_of(graph, encode, target) == LAYOUT_INTERLEAVED;
}

node_id fuse_alpha(graph *to, const node *old, const void *user) {
    match found = {0};
    if (old->kind != NODE_ENCODE || !match_alpha(to, old, &found) ||
        !match_colours(to, old, &found) || !go_together(to, &found) ||
        !kernels_can(to, old, &found, user))
        return graph_add(to, old);
    node fused = *old;
    fused.kind = NODE_CORRELATE;
    fused.args[0] = found.colours->args[0];
    fused.args[1] = NO_NODE;
    fused.footprint = found.colour_sums->footprint;
    fused.correlate = found.correlate;
    fused.correlate.filter = found.colour_sums->correlate.filter;
    fused.correlate.weights = found.colour_sums->correlate.weights;
    return graph_add(to, &fused);
}
