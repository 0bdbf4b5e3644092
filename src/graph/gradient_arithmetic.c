/* The derivative of each operation of kernels/pointwise.h.
 *
 * A gradient of 0 stays 0 whatever it meets, so the branch that a `where` did not take does no
 * harm. Where a root, a length or an angle has no derivative, at 0, it passes nothing on. */
#include <assert.h>

#include "graph/gradient.h"

static node_id unary(graph *graph, int operation, node_id a) {
    return graph_arithmetic(graph, operation, a, NO_NODE, NO_NODE);
}

static node_id binary(graph *graph, int operation, node_id a, node_id b) {
    return graph_arithmetic(graph, operation, a, b, NO_NODE);
}

static node_id ratio_or_zero(graph *graph, node_id a, node_id b) {
    return graph_arithmetic(graph, OP_DIVIDE_OR, a, b, graph_constant(graph, 0));
}

static node_id sign_of(graph *graph, node_id value) {
    node_id zero = graph_constant(graph, 0), is_positive = binary(graph, OP_GREATER, value, zero);
    return binary(graph, OP_SUBTRACT, is_positive, binary(graph, OP_GREATER, zero, value));
}

static gradient scaled(gradient own, double gain) {
    return (gradient){own.value, own.gain * gain};
}

static gradient times(graph *graph, gradient own, node_id factor) {
    if (node_is_number(&graph->nodes[factor]))
        return scaled(own, graph->nodes[factor].constant.value);
    return (gradient){binary(graph, OP_MULTIPLY_GRADIENT, own.value, factor), own.gain};
}

/* The gradient where the condition is `wanted`, and 0 elsewhere. */
static gradient only_where(graph *graph, gradient own, node_id condition, bool wanted) {
    node_id zero = graph_constant(graph, 0);
    return (gradient){graph_arithmetic(graph, OP_SELECT, condition, wanted ? own.value : zero,
                                       wanted ? zero : own.value),
                      own.gain};
}

static gradient of_quotient(graph *graph, node_id id, int index, gradient own) {
    const node_id divisor = graph->nodes[id].args[1];
    const bool is_guarded = node_is(&graph->nodes[id], OP_DIVIDE_OR);
    if (index == 2)
        return only_where(graph, own, divisor, false);
    if (node_is_number(&graph->nodes[divisor]) && graph->nodes[divisor].constant.value != 0)
        return scaled(own, 1 / graph->nodes[divisor].constant.value);
    node_id one = graph_constant(graph, 1);
    own = times(graph, own,
                is_guarded ? ratio_or_zero(graph, one, divisor)
                           : binary(graph, OP_DIVIDE, one, divisor));
    return index == 0 ? own : scaled(times(graph, own, id), -1);
}

/* d(a^b) = b * a^(b - 1) * da + a^b * log(a) * db */
static gradient of_power(graph *graph, node_id id, int index, gradient own) {
    const node_id base = graph->nodes[id].args[0], exponent = graph->nodes[id].args[1];
    if (index == 1)
        return times(graph, times(graph, own, id), unary(graph, OP_LOG, base));
    node_id lower = binary(graph, OP_SUBTRACT, exponent, graph_constant(graph, 1));
    return times(graph, times(graph, own, exponent), binary(graph, OP_POWER, base, lower));
}

/* d(atan2(a, b)) = (b * da - a * db) / (a^2 + b^2) */
static gradient of_angle(graph *graph, const node_id *args, int index, gradient own) {
    node_id length = graph_arithmetic(graph, OP_HYPOT, args[0], args[1], graph_constant(graph, 0));
    node_id slope = ratio_or_zero(graph, ratio_or_zero(graph, args[!index], length), length);
    return scaled(times(graph, own, slope), index ? -1 : 1);
}

gradient gradient_of_arithmetic(graph *graph, node_id id, int index, gradient own) {
    const node forward = graph->nodes[id];
    const node_id a = forward.args[0], b = forward.args[1], other = index ? a : b;
    const gradient none = {NO_NODE, 0};
    switch (forward.operation) {
    case OP_ADD:
        return own;
    case OP_SUBTRACT:
        return scaled(own, index ? -1 : 1);
    case OP_MULTIPLY:
    case OP_MULTIPLY_GRADIENT:
    case OP_SCALE:
        if (index < 2 && a == b)
            return index ? none : scaled(times(graph, own, a), 2);
        return index == 2 ? own : times(graph, own, other);
    case OP_SCALE_ABSOLUTE:
        if (index == 2)
            return own;
        return times(graph, times(graph, own, other),
                     sign_of(graph, binary(graph, OP_MULTIPLY, a, b)));
    case OP_DIVIDE:
    case OP_DIVIDE_OR:
        return of_quotient(graph, id, index, own);
    case OP_ABSOLUTE:
        return times(graph, own, sign_of(graph, a));
    case OP_MINIMUM:
    case OP_LEAST:
        return only_where(graph, own, binary(graph, OP_GREATER, a, b), index);
    case OP_MAXIMUM:
    case OP_GREATEST:
        return only_where(graph, own, binary(graph, OP_GREATER, b, a), index);
    case OP_HYPOT:
        return times(graph, own, ratio_or_zero(graph, forward.args[index], id));
    case OP_SQRT:
        return times(graph, own, ratio_or_zero(graph, graph_constant(graph, 0.5), id));
    case OP_EXP:
        return times(graph, own, id);
    case OP_LOG:
        return times(graph, own, binary(graph, OP_DIVIDE, graph_constant(graph, 1), a));
    case OP_POWER:
        return of_power(graph, id, index, own);
    case OP_ATAN2:
        return of_angle(graph, forward.args, index, own);
    case OP_SIN:
        return times(graph, own, unary(graph, OP_COS, a));
    case OP_COS:
        return scaled(times(graph, own, unary(graph, OP_SIN, a)), -1);
    case OP_COALESCE:
        return only_where(graph, own, unary(graph, OP_IS_NUMBER, a), !index);
    case OP_SELECT:
        return index ? only_where(graph, own, a, index == 1) : none;
    case OP_KEEP_HOLES:
    case OP_SNAP_TO_OPAQUE:
        return index ? none : own;
    default:
        assert(node_is(&forward, OP_GREATER) || node_is(&forward, OP_AT_LEAST) ||
               node_is(&forward, OP_EQUAL) || node_is(&forward, OP_IS_NUMBER));
        return none;
    }
}
