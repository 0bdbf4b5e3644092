/* Keeping some places of a graph's results, and working out no others. */
#ifndef CONV_GRAPH_SUBSAMPLE_H
#define CONV_GRAPH_SUBSAMPLE_H

#include "graph/graph.h"

/* Along each axis, `count` of the `extent` places, `step` apart from `start`. */
typedef struct lattice {
    struct axis_lattice {
        int64_t extent, start, step, count;
    } along[FILTER_AXES];
} lattice;

/* Replaces each value with its samples at those places. One that is repeated along an axis stays
 * so. */
void graph_subsample(graph *graph, const lattice *kept, node_id *values, int count);

#endif
