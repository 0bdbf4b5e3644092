/* Which box of each value a box of the results depends on. Tiles, streams and workspaces all get
 * their halos here. */
#ifndef CONV_GRAPH_HALO_H
#define CONV_GRAPH_HALO_H

#include "core/box.h"
#include "graph/graph.h"

typedef enum placing {
    AT_ITS_PLACE,
    ANYWHERE, /* each box is then large enough for the results' box at any place */
    UNBOUNDED /* as if no value had an edge */
} placing;

/* Fills in `boxes`, which has graph->end entries. A node that no result needs gets an empty one.
 * Where a border is used, it gives the same samples at the edges of a box as at those of the whole
 * value. Under a wrapping border, a box may reach outside. */
void graph_boxes(const graph *graph, const box *results, placing how, box *boxes);

/* The next two work in graph->boxes, which this makes once the graph is whole. */
conv_status graph_allocate_boxes(graph *graph);

box graph_input_box(graph *graph, int input, const box *results, placing how);

/* How much longer than a box of the results the longest box of an input is. */
void graph_halo(graph *graph, int64_t halo[AXES]);

#endif
