/* What a plan's chain of filters computes: its shapes and its graph. */
#ifndef CONV_ENGINE_CHAIN_H
#define CONV_ENGINE_CHAIN_H

#include "engine/plan.h"

graph_builder chain_build;

/* The place in the input under the output's first sample. */
static inline int64_t chain_start(const conv_plan *plan, int axis) {
    return plan->along[axis].start;
}

/* Whether any filter is longer than 1 along the axis. */
static inline bool chain_spans(const conv_plan *plan, int axis) {
    return plan->along[axis].is_filtered;
}

#endif
