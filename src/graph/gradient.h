/* Reverse-mode differentiation: adding to a graph the nodes that carry gradients back through it.
 * They are ordinary nodes, so they are lowered and fused as any others, and have gradients too. */
#ifndef CONV_GRAPH_GRADIENT_H
#define CONV_GRAPH_GRADIENT_H

#include "graph/graph.h"

/* A gradient: a value times a number, or 0 for NO_NODE. Linear nodes let the number pass, so it is
 * applied once, at the end. */
typedef struct gradient {
    node_id value;
    double gain;
} gradient;

/* `gradients` has an entry for each node before `end`. Given the results', this fills in the rest.
 *
 * Where a value was repeated along an axis that no filter runs along, its gradient is not summed,
 * and stays as long as the results' were. */
void graph_propagate(graph *graph, gradient *gradients, node_id end);

/* ---- Its parts ---- */

/* What a NODE_ARITHMETIC passes to argument `index`. */
gradient gradient_of_arithmetic(graph *graph, node_id id, int index, gradient own);

/* What a linear node with a footprint passes to its first argument. */
node_id graph_adjoint(graph *graph, const node *forward, node_id own);

/* Whether a node takes each place along the axis alone, and leaves it where it is. */
bool node_is_idle(const graph *graph, const node *tested, int axis);

#endif
