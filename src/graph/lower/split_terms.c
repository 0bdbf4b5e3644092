/* Cuts a correlation as its `split` says. A filter that is a sum of products of lines,
 *
 *     w = SUM(gain * x_line * y_line * z_line),
 *
 * becomes the same sum of correlations by those lines, one after another. A magnitude becomes their
 * hypot. */
#include "graph/lower/lower.h"

enum { X = 1 << AXIS_X, Y = 1 << AXIS_Y, Z = 1 << AXIS_Z };

/* The axes of each pass. */
static const unsigned passes_of[SPLITS][FILTER_AXES] = {
    [SPLIT_TERMS] = {X | Y | Z}, [SPLIT_PLANES] = {Z, X | Y}, [SPLIT_LINES] = {Z, Y, X}};

bool split_is_allowed(const node *correlate, split how, const target *target) {
    const weights *whole = correlate->correlate.weights;
    const conv_filter *filter = whole->filter;
    const bool is_flat = filter->size[AXIS_Z] == 1, is_one_term = filter->term_count == 1;

    if (correlate->correlate.kernel_takes_differences)
        return how == SPLIT_NONE;
    /* A term of one tap needs no kernel, whatever the algorithm. */
    if (correlate->correlate.term && filter_volume(filter) == 1)
        return how == SPLIT_LINES;
    /* Drawn weights go in one pass; a magnitude has such weights for each term. */
    if (whole->fit.drawn)
        return how == (filter->magnitude ? SPLIT_TERMS : SPLIT_NONE);
    /* Otherwise lines give the reference's order of sums. */
    if (target->reproducible)
        return how == SPLIT_LINES;
    if (how == SPLIT_NONE)
        return true;

    bool repeats_another = (how == SPLIT_TERMS && (is_one_term || is_flat)) ||
                           (how == SPLIT_PLANES && is_one_term && is_flat);
    /* Terms that were found in weights are approximate. A pair's must match even its least weight,
     * which may be all that it is divided by. */
    const analysis *found = &whole->analysis;
    bool keeps_bounds = !found->trimmed.weights ||
                        (found->term_count > 0 && (!correlate->is_pair || found->terms_are_close));
    bool has_terms = correlate->is_pair ? is_one_term : filter->term_count > 0;
    return has_terms && keeps_bounds && !repeats_another;
}

/* The whole correlation's footprint and extents, along some axes only. */
static node pass_along(const graph *graph, const node *whole, node_id value, unsigned axes) {
    node pass = *whole;
    pass.args[0] = value;
    pass.correlate.split = SPLIT_NONE;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        if (!(axes >> axis & 1)) {
            pass.footprint.along[axis] = (struct axis_footprint){.step = 1};
            pass.extent[axis] = graph->nodes[value].extent[axis];
        }
    return pass;
}

static node_id add_term(graph *to, const node *whole, int term, const target *target) {
    const weights *source = whole->correlate.weights;
    const unsigned *axes = passes_of[whole->correlate.split];
    const weights *parts[FILTER_AXES] = {0};
    double gain = source->filter->terms[term].gain;
    unsigned idle_axes = 0; /* of lines with one tap, which only change the gain */
    for (int k = 0; k < FILTER_AXES && axes[k]; k++) {
        fitting fit = {source->filter,
                       term + 1,
                       axes[k],
                       {AXIS_X, AXIS_Y, AXIS_Z},
                       .has_whole_sum = source->fit.has_whole_sum,
                       .precise = source->fit.precise,
                       .drawn = source->fit.drawn};
        if (axes[k] == Z)
            fit.order[AXIS_Y] = AXIS_Z, fit.order[AXIS_Z] = AXIS_Y;
        if (!graph_check(to, weights_find(target->weights, &fit, &parts[k], to->error)))
            return NO_NODE;
        /* A weight of 0 is no tap, but a gain of 0 would let a NaN through. */
        if (filter_volume(parts[k]->filter) == 1 && filter_sum(parts[k]->filter, 0) != 0) {
            gain *= filter_sum(parts[k]->filter, 0);
            idle_axes |= axes[k];
            parts[k] = NULL;
        }
    }
    node_id value = whole->args[0];
    for (int k = 0; k < FILTER_AXES; k++)
        if (parts[k]) {
            node pass = pass_along(to, whole, value, axes[k] | idle_axes);
            pass.correlate.weights = parts[k];
            value = graph_add(to, &pass);
            idle_axes = 0;
        }
    if (idle_axes && !node_keeps_places(to, whole))
        value = graph_reread(to, value, &whole->footprint, whole->extent);
    if (gain == 1 || whole->is_pair)
        return value;
    return graph_arithmetic(to, OP_MULTIPLY, value, graph_constant(to, gain), NO_NODE);
}

node_id graph_add_terms(graph *to, const node *old, const conv_filter *filter, term_fn *make,
                        const target *target) {
    node_id total = make(to, old, 0, target);
    if (!filter->magnitude) {
        for (int t = 1; t < filter->term_count; t++)
            total = graph_arithmetic(to, OP_ADD, total, make(to, old, t, target), NO_NODE);
        return total;
    }
    for (int t = 1; t == 1 || t < filter->term_count; t += 2) {
        node_id next[2];
        for (int k = 0; k < 2; k++)
            next[k] =
                t + k < filter->term_count ? make(to, old, t + k, target) : graph_constant(to, 0);
        total = graph_arithmetic(to, OP_HYPOT, total, next[0], next[1]);
    }
    return total;
}

node_id split_terms(graph *to, const node *old, const void *user) {
    if (old->kind != NODE_CORRELATE || old->correlate.split == SPLIT_NONE)
        return graph_add(to, old);
    return graph_add_terms(to, old, old->correlate.weights->filter, add_term, user);
}
