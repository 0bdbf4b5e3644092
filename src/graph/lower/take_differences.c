/* Gives each term of a derivative the differences of its samples; filter/differences.c says why.
 *
 * The border belongs to the samples, and not to their differences. So along their axis these are
 * taken as far outside as the term reaches, and it meets no border there. Only a border that wraps
 * round is the same for both. */
#include "filter/differences.h"
#include "graph/lower/lower.h"

static node_id apply(graph *graph, int operation, node_id a, node_id b) {
    return graph_arithmetic(graph, operation, a, b, NO_NODE);
}

/* `samples` is a NODE_CONVERT. */
static node_id neighbours(graph *graph, node samples, int axis, int64_t shift) {
    samples.footprint.along[axis].start += shift;
    return graph_add(graph, &samples);
}

static node_id add_differences(graph *graph, const node *samples, differences by) {
    const node_id after = neighbours(graph, *samples, by.axis, 1);
    if (by.kind == CENTRAL_DIFFERENCES)
        return apply(graph, OP_SUBTRACT, after, neighbours(graph, *samples, by.axis, -1));
    const node_id centre = neighbours(graph, *samples, by.axis, 0);
    node_id sum = apply(graph, OP_SUBTRACT, after, centre);
    if (by.kind == SECOND_DIFFERENCES) {
        const node_id before = neighbours(graph, *samples, by.axis, -1);
        sum = apply(graph, OP_ADD, sum, apply(graph, OP_SUBTRACT, before, centre));
    }
    return graph_arithmetic(graph, OP_SCALE, centre, graph_constant(graph, -by.leak), sum);
}

static node_id add_term(graph *to, const node *whole, int term, const target *target) {
    (void)target;
    const conv_filter *filter = whole->correlate.filter;
    const differences by = differences_of_term(filter, term, to->real == CONV_F64);
    const footprint *old = &whole->footprint;
    node samples = old->has_border
                       ? border_node(to, whole->args[0], old->border, 0)
                       : convert_node(to, whole->args[0], 0, whole->extent[AXIS_CHANNEL]);
    node sums = *whole;
    struct axis_footprint *along = &sums.footprint.along[by.axis];
    along->before -= by.kind != FORWARD_DIFFERENCES;
    along->after--;
    if (!old->has_border || old->border != CONV_BORDER_WRAP) {
        samples.footprint.along[by.axis].start = along->start - along->before;
        samples.extent[by.axis] =
            along->before + along->step * (whole->extent[by.axis] - 1) + 1 + along->after;
        along->start = along->before;
    }
    sums.args[0] = add_differences(to, &samples, by);
    sums.correlate.term = term + 1;
    sums.correlate.is_on_differences = true;
    const node_id value = graph_add(to, &sums);
    const double gain = filter->terms[term].gain;
    return gain == 1 ? value : apply(to, OP_MULTIPLY, value, graph_constant(to, gain));
}

bool kernel_could_differentiate(const graph *graph, const node *correlate, unsigned serves) {
    const conv_filter *filter = correlate->correlate.filter;
    bool could = serves & WITH_DIFFERENCES && filter->size[AXIS_Z] == 1;
    for (int t = 0; t < filter->term_count; t++)
        could &=
            differences_of_term(filter, t, graph->real == CONV_F64).kind == CENTRAL_DIFFERENCES;
    return could || serves & WITH_ANY_DIFFERENCES;
}

node_id take_differences(graph *to, const node *old, const void *user) {
    const target *target = user;
    const correlation *own = &old->correlate;
    if (old->kind != NODE_CORRELATE || !own->keeps_digits || own->term || own->is_flipped ||
        old->is_pair || target->algorithm > CONV_ALGORITHM_SEPARABLE ||
        !filter_has_differences(own->filter, to->real == CONV_F64))
        return graph_add(to, old);
    if (!own->has_missing && kernel_could_differentiate(to, old, target->kernels_differentiate)) {
        node whole = *old;
        whole.correlate.kernel_takes_differences = true;
        return graph_add(to, &whole);
    }
    if (!own->has_missing)
        return graph_add_terms(to, old, own->filter, add_term, target);

    /* The middle of an odd line is no tap, but a hole there is in the differences. So they are
     * taken with the holes filled, and the plain sum says where the result is missing. */
    node filled = *old;
    filled.args[0] = apply(to, OP_COALESCE, old->args[0], graph_constant(to, 0));
    const node_id value = graph_add_terms(to, &filled, own->filter, add_term, target);
    const node_id plain = graph_add(to, old);
    return graph_arithmetic(to, OP_KEEP_HOLES, value, plain, plain);
}
