#include "engine/chain.h"

#include "base/error.h"
#include "base/numbers.h"
#include "engine/job.h"
#include "graph/stages.h"
#include "graph/subsample.h"
#include "serial/rules.h"

/* Into a type with another range, the chain's gain is a change of units, and moves white too. */
static double output_white(const conv_plan *plan, conv_type in, conv_type out) {
    double white = type_full_scale(in), gain = fabs(plan->options.scale);
    for (int index = 0; index < plan->link_count && !plan->options.normalize; index++) {
        const filter_traits *traits = &plan->links[index].traits;
        if (!plan->links[index].filter->magnitude &&
            fabs(traits->sum) > 1e-3 * traits->absolute_sum)
            gain *= fabs(traits->sum);
    }
    return in == out || !isnormal((float)(white * gain)) ? white : white * gain;
}

/* Between stages, missing samples are NaN. */
static encoding between_stages(const encoding *in, conv_type real) {
    return (encoding){.type = real,
                      .alpha = in->alpha == CONV_ALPHA_MASK ? CONV_ALPHA_NONE : in->alpha,
                      .has_nodata = encoding_has_missing(in),
                      .nodata = NAN};
}

static stage define(const conv_plan *plan, const job *job, conv_type real, int index,
                    const stage *before) {
    const conv_plan_options *options = &plan->options;
    const encoding *in = &job->in->encoding, *out = &job->out->encoding;
    const bool is_last = index == plan->link_count - 1;
    const conv_filter *filter = plan->links[index].filter;
    const double white = type_full_scale(in->type), value = options->border_value;
    stage defined = {.filter = filter,
                     .border = options->border,
                     .border_colour =
                         before && options->linear ? light_from_srgb(value, white) : value,
                     .border_alpha = before ? value / white : value,
                     .missing = options->missing,
                     .scale = is_last ? options->scale : 1,
                     .bias = is_last ? options->bias : 0,
                     .normalize = options->normalize && filter->members == 1,
                     .absolute = is_last && options->absolute,
                     .precise = real == CONV_F64,
                     .is_rough = plan->is_rough,
                     .in = before ? before->out : *in,
                     .out = is_last ? *out : between_stages(in, real)};
    if (options->linear && !before)
        defined.in.white = white;
    if (options->linear && is_last)
        defined.out.white = output_white(plan, in->type, out->type);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        defined.extent[axis] =
            before ? before->extent[axis] + mode_growth(options->mode, before->filter, axis)
                   : job->in->extent[axis];
        defined.skipped[axis] = is_last ? options->step[axis] - 1 : 0;
    }
    return defined;
}

/* Where floats keep their nodata value, a hole that was NaN stays NaN. */
static node_id missing_as_it_was(const conv_plan *plan, const job *job, node_id input,
                                 graph *graph) {
    const encoding *in = &job->in->encoding, *out = &job->out->encoding;
    if (!type_is_float(in->type) || !type_is_float(out->type) || !in->has_nodata ||
        !out->has_nodata || (float)in->nodata != (float)out->nodata ||
        plan->options.mode == CONV_MODE_FULL)
        return NO_NODE;
    int64_t colours = job->in->part.samples.channels - (in->alpha != CONV_ALPHA_NONE);
    node under = convert_node(graph, input, 0, colours);
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        under.footprint.along[axis].start = chain_start(plan, axis);
        under.extent[axis] += plan->along[axis].growth;
    }
    node_id was_number =
        graph_arithmetic(graph, OP_IS_NUMBER, graph_add(graph, &under), NO_NODE, NO_NODE);
    node_id nodata = graph_constant(graph, type_round_float(out->type, out->nodata));
    return graph_arithmetic(graph, OP_SELECT, was_number, nodata, graph_constant(graph, NAN));
}

static node_id keep_steps(const conv_plan *plan, graph *graph, node_id value) {
    lattice kept;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t extent = graph->nodes[value].extent[axis], step = plan->options.step[axis];
        kept.along[axis] = (struct axis_lattice){extent, 0, step, divide_up(extent, step)};
    }
    graph_subsample(graph, &kept, &value, 1);
    return value;
}

/* As a plan holds those of any other filter: normalised and flipped. */
static node_id learned_weights(const conv_plan *plan, const job *job, const conv_filter *filter,
                               node_id input, graph *graph) {
    const node given = convert_node(graph, input, 0, graph->nodes[input].extent[AXIS_CHANNEL]);
    unsigned axes = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        axes |= (unsigned)(filter->size[axis] > 1) << axis;
        if (plan->along[axis].is_filtered && given.extent[axis] != filter->size[axis] &&
            job->out->extent[axis] > 0)
            graph_check(graph, FAIL(graph->error, CONV_ERROR_ARGUMENT,
                                    "the weights differ in size from their filter"));
    }
    if (job_has_missing(job) || job->in->encoding.alpha != CONV_ALPHA_NONE)
        graph_check(graph, FAIL(graph->error, CONV_ERROR_ARGUMENT,
                                "weights that learn cannot go with missing data or alpha"));
    node_id weights = graph_add(graph, &given);
    if (plan->options.normalize)
        weights = graph_normalize(graph, weights, axes);
    return plan->options.flip ? graph_reverse(graph, weights, axes) : weights;
}

/* They take the place of the filter in the nodes that came after them. */
static void use_weights(graph *graph, const conv_filter *filter, node_id weights) {
    for (node *user = graph->nodes + weights; user < graph->nodes + graph->end; user++)
        if (user->kind == NODE_CORRELATE && user->correlate.filter == filter) {
            user->kind = NODE_CORRELATE_ARRAYS;
            user->args[1] = weights;
        }
}

void chain_build(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                 stage *stages) {
    node_id value = inputs[0];
    const node_id *next_weights = inputs + 1;
    for (int index = 0; index < plan->link_count; index++) {
        stages[index] = define(plan, job, graph->real, index, index ? &stages[index - 1] : NULL);
        node_id for_nan = index == plan->link_count - 1
                              ? missing_as_it_was(plan, job, inputs[0], graph)
                              : NO_NODE;
        const conv_filter *filter = plan->links[index].filter;
        const node_id weights = plan->options.learned_filters >> index & 1
                                    ? learned_weights(plan, job, filter, *next_weights++, graph)
                                    : NO_NODE;
        stages[index].normalize &= !weights;
        value = graph_stage(graph, value, &stages[index], &plan->links[index].traits,
                            plan->options.mode, for_nan);
        if (weights)
            use_weights(graph, filter, weights);
        if (index == plan->link_count - 1)
            value = keep_steps(plan, graph, value);
        graph->nodes[value].stage = index + 1;
    }
    graph_set_result(graph, value, 0);
}
