#include "deconvolve/iteration.h"

#include "deconvolve/steps.h"

/* Far over any sample in a solver's units, and far under an overflow. */
#define LARGEST_ESTIMATE 0x1p120
#define LARGEST_PRECISE_ESTIMATE 0x1p1016

/* Momentum leaves at least this share of an estimate, since no sample could return from 0. */
#define LEAST_SHARE (1.0 / 16)

void build_start(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                 stage *stages) {
    (void)plan, (void)inputs, (void)stages;
    for (int index = 0; index < job->result_count; index++)
        step_give(graph, job, index, graph_parameter(graph, 0));
}

void build_mask(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                stage *stages) {
    (void)plan, (void)stages;
    step_give(graph, job, 0,
              step_apply(graph, OP_IS_NUMBER, step_input(graph, inputs[0]), NO_NODE));
}

void build_ratios(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                  stage *stages) {
    (void)plan, (void)stages;
    node_id light = step_apply(graph, OP_ADD, step_input(graph, inputs[0]),
                               graph_parameter(graph, RATIOS_BACKGROUND));
    light = step_apply(graph, OP_MAXIMUM, light, graph_parameter(graph, RATIOS_LEAST_LIGHT));
    /* A missing sample is NaN, and so counts as 0. */
    const node_id image = step_apply_number(graph, OP_MAXIMUM, step_input(graph, inputs[1]), 0);
    step_give(graph, job, 0,
              step_apply(graph, OP_MINIMUM, step_apply(graph, OP_DIVIDE, image, light),
                         graph_parameter(graph, RATIOS_LARGEST)));
}

void build_update(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                  stage *stages) {
    (void)plan, (void)stages;
    const node_id *sums = inputs + job->result_count;
    node_id correction = step_input(graph, sums[0]), coverage = step_input(graph, sums[1]);
    node_id is_seen = step_apply_number(graph, OP_GREATER, coverage, LEAST_COVERAGE);
    node_id factor = step_apply(graph, OP_DIVIDE, correction, coverage);
    factor = graph_arithmetic(graph, OP_SELECT, is_seen, factor, graph_constant(graph, 1));
    node_id next = step_apply(graph, OP_MULTIPLY, step_input(graph, inputs[0]), factor);
    next = step_apply_number(graph, OP_MAXIMUM, next, LEAST_ESTIMATE);
    next = step_apply_number(graph, OP_MINIMUM, next,
                             graph->real == CONV_F64 ? LARGEST_PRECISE_ESTIMATE : LARGEST_ESTIMATE);
    if (job->result_count == 1) {
        step_give(graph, job, 0, next);
        return;
    }
    node_id change = step_apply(graph, OP_SUBTRACT, next, step_input(graph, inputs[1]));
    node_id ahead = graph_arithmetic(graph, OP_SCALE, graph_parameter(graph, 0), change, next);
    step_give(graph, job, 0,
              step_apply(graph, OP_MAXIMUM, ahead,
                         step_apply_number(graph, OP_MULTIPLY, next, LEAST_SHARE)));
    step_give(graph, job, 1, next);
}
