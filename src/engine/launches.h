/* What a back end is given for a node of a lowered graph, from the windows of the stored values.
 * Pricing and running share this. */
#ifndef CONV_ENGINE_LAUNCHES_H
#define CONV_ENGINE_LAUNCHES_H

#include "core/box.h"
#include "graph/graph.h"

/* For a NODE_CORRELATE. A flat kernel's input has just the output's pages, so where those wrap
 * round, this gives only the ones from page `first` to the input's end. */
operands launch_operands(const graph *graph, node_id id, const window *values, int64_t first);

/* How many pages those launches must cover. */
int64_t launch_pages(const graph *graph, node_id id, const window *values);

problem launch_problem(const graph *graph, node_id id, const operands *operands);

/* For a node that has a program. */
void launch_pointwise(const graph *graph, node_id id, const window *values,
                      const double *parameters, pointwise *work);

/* For one whose program has sums. `boxes` are those of all nodes. */
void launch_fused(const graph *graph, node_id id, const box *boxes, const window *values,
                  const double *parameters, fused_work *work);

#endif
