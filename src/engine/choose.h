/* Choosing how to lower a graph: how each filter is split, and whether kernels take alpha. */
#ifndef CONV_ENGINE_CHOOSE_H
#define CONV_ENGINE_CHOOSE_H

#include "engine/price.h"
#include "graph/lower/lower.h"

/* Leaves the choices in `fitted` and `target`, and replaces `lowered` with the cheapest graph.
 * CONV_ERROR_UNSUPPORTED when the device has none under the plan's algorithm. */
conv_status choose_lowering(const price_terms *terms, graph *fitted, target *target, graph *lowered,
                            price *result, conv_error *error);

const char *algorithm_name(conv_algorithm algorithm);

#endif
