/* The graph of one filter of a chain, with all that docs/arithmetic.md says of it. */
#ifndef CONV_GRAPH_STAGES_H
#define CONV_GRAPH_STAGES_H

#include "graph/graph.h"
#include "graph/traits.h"

/* `source` is an input, or an earlier stage's encoding. Gives this stage's. `for_nan` is as for
 * graph_encode(). */
node_id graph_stage(graph *graph, node_id source, const stage *stage, const filter_traits *traits,
                    conv_mode mode, node_id for_nan);

#endif
