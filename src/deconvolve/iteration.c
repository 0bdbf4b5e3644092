#include "deconvolve/iteration.h"

/* Of the image's mean. A transform cannot tell less light from none, so no ratio divides by less.
 * The estimate stays above subnormal numbers, which are slow, and far below an overflow. */
#define LEAST_LIGHT 1e-6
#define LEAST_ESTIMATE 1e-20
#define LARGEST_ESTIMATE 1e30
#define LARGEST_PRECISE_ESTIMATE 1e300

/* Momentum leaves at least this share of an estimate, since no sample could return from 0. */
#define LEAST_SHARE (1.0 / 16)

enum { IMAGE_MEAN, LIGHT_FLOOR, ESTIMATE_FLOOR, MOMENTUM };

static node_id apply(graph *graph, int operation, node_id a, node_id b) {
    return graph_arithmetic(graph, operation, a, b, NO_NODE);
}

static node_id apply_to_number(graph *graph, int operation, node_id a, double b) {
    return apply(graph, operation, a, graph_constant(graph, b));
}

static node_id samples_of(graph *graph, node_id input) {
    node samples = convert_node(graph, input, 0, 1);
    return graph_add(graph, &samples);
}

static void give(graph *graph, const job *job, int index, node_id value) {
    node_id result = graph_encode(graph, value, NO_NODE, NO_NODE, &job->out[index].encoding, false);
    memcpy(graph->nodes[result].extent, job->out[index].extent, sizeof job->out->extent);
    graph_set_result(graph, result, index);
}

void build_start(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                 stage *stages) {
    (void)plan, (void)inputs, (void)stages;
    for (int index = 0; index < job->result_count; index++)
        give(graph, job, index, graph_parameter(graph, IMAGE_MEAN));
}

void build_ratios(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                  stage *stages) {
    (void)stages;
    const deconvolution *call = plan->subject;
    node_id light =
        apply_to_number(graph, OP_ADD, samples_of(graph, inputs[0]), call->options.background);
    node_id image = samples_of(graph, inputs[1]);
    light = apply(graph, OP_MAXIMUM, light, graph_parameter(graph, LIGHT_FLOOR));
    /* A missing sample is NaN, and so counts as 0. */
    give(graph, job, 0,
         apply(graph, OP_DIVIDE, apply_to_number(graph, OP_MAXIMUM, image, 0), light));
}

void build_update(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                  stage *stages) {
    (void)plan, (void)stages;
    const node_id *sums = inputs + job->result_count;
    node_id correction = samples_of(graph, sums[0]), coverage = samples_of(graph, sums[1]);
    node_id is_seen = apply_to_number(graph, OP_GREATER, coverage, LEAST_COVERAGE);
    node_id factor = apply(graph, OP_DIVIDE, correction, coverage);
    factor = graph_arithmetic(graph, OP_SELECT, is_seen, factor, graph_constant(graph, 1));
    node_id next = apply(graph, OP_MULTIPLY, samples_of(graph, inputs[0]), factor);
    next = apply(graph, OP_MAXIMUM, next, graph_parameter(graph, ESTIMATE_FLOOR));
    next = apply_to_number(graph, OP_MINIMUM, next,
                           graph->real == CONV_F64 ? LARGEST_PRECISE_ESTIMATE : LARGEST_ESTIMATE);
    if (job->result_count == 1) {
        give(graph, job, 0, next);
        return;
    }
    node_id change = apply(graph, OP_SUBTRACT, next, samples_of(graph, inputs[1]));
    node_id ahead =
        graph_arithmetic(graph, OP_SCALE, graph_parameter(graph, MOMENTUM), change, next);
    give(graph, job, 0,
         apply(graph, OP_MAXIMUM, ahead, apply_to_number(graph, OP_MULTIPLY, next, LEAST_SHARE)));
    give(graph, job, 1, next);
}

void iteration_set_parameters(job *job, double mean, double momentum) {
    job->parameters[IMAGE_MEAN] = mean;
    job->parameters[LIGHT_FLOOR] = fmax(LEAST_LIGHT * mean, 0x1p-126);
    job->parameters[ESTIMATE_FLOOR] = LEAST_ESTIMATE * mean;
    job->parameters[MOMENTUM] = momentum;
}
