/* The graph of one filter of a chain, with all that docs/arithmetic.md says of it. */
#ifndef CONV_GRAPH_STAGES_H
#define CONV_GRAPH_STAGES_H

#include "graph/graph.h"
#include "graph/traits.h"

/* `source` is an input, or an earlier stage's encoding. Gives this stage's. `for_nan` is as for
 * graph_encode(). */
node_id graph_stage(graph *graph, node_id source, const stage *stage, const filter_traits *traits,
                    conv_mode mode, node_id for_nan);

/* Its first step: an input's colours, as reals. */
node_id graph_decode(graph *graph, node_id input, const encoding *as);

/* Its filter alone, normalised if it says so. `alpha` is straight and at most 1, or NO_NODE. */
node_id graph_filter(graph *graph, node_id value, node_id alpha, const stage *stage,
                     const filter_traits *traits);

/* Whether straight alpha keeps hidden colour out of it. */
bool stage_heeds_alpha(const stage *stage, const filter_traits *traits);

/* Whether it divides by the weight of its valid taps. */
bool stage_skips_missing(const stage *stage, const filter_traits *traits);

#endif
