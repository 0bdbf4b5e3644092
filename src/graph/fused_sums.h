/* Small correlations and the pointwise nodes round them, compiled into one launch. */
#ifndef CONV_GRAPH_FUSED_SUMS_H
#define CONV_GRAPH_FUSED_SUMS_H

#include "graph/program.h"

/* As program_compile(), but it also works out the correlations that are fused and not stored. Where
 * it meets any, it fills in program->sums. `scratch` has three ints for each node. */
node_id fused_compile(const graph *graph, const node_id *roots, int root_count, int *scratch,
                      fused_program *program);

#endif
