/* What a plan's chain of filters computes: its shapes and its graph. */
#ifndef CONV_ENGINE_CHAIN_H
#define CONV_ENGINE_CHAIN_H

#include "engine/plan.h"

graph_builder chain_build;

/* Turns an input's extents into its output's. Fails if the mode or a region does not suit them. */
conv_status chain_resize(const conv_plan *plan, int64_t extent[FILTER_AXES], conv_error *error);

/* The place in the input under the output's first sample. */
int64_t chain_start(const conv_plan *plan, int axis);

/* Whether any filter is longer than 1 along the axis. */
bool chain_spans(const conv_plan *plan, int axis);

#endif
