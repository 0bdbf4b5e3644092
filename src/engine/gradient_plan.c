/* The plan for another plan's gradient. It builds that plan's graph, and then the way back. */
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/page_plan.h"
#include "engine/shapes.h"
#include "graph/gradient.h"

/* A narrower one would be turned on its side, by copies that take longer than they save. */
enum { NARROWEST_RIM = 64 };

/* The job that the forward plan had. Each result was as large as its gradient is, or as the values
 * that it is the mean of. */
static conv_status find_forward_job(const conv_plan *forward, const job *backward, job *found,
                                    conv_error *error) {
    *found = *backward;
    found->input_count = forward->input_count;
    found->result_count = forward->result_count;
    found->is_mean = forward->is_mean;
    memcpy(found->out, backward->in + forward->input_count,
           (size_t)forward->result_count * sizeof *found->out);
    int64_t extent[AXES];
    for (int k = 0; k < found->result_count && forward->is_mean; k++) {
        TRY(plan_broadcast(forward, found, extent, error));
        TRY(plan_resize(forward, extent, error));
        memcpy(found->out[k].extent, extent, sizeof found->out->extent);
    }
    return CONV_OK;
}

static gradient take_gradient(graph *graph, node_id result, node_id input, bool is_mean) {
    const node given = convert_node(graph, input, 0, graph->nodes[input].extent[AXIS_CHANNEL]);
    int64_t extent[AXES];
    memcpy(extent, graph->nodes[result].extent, sizeof extent);
    double gain = 1;
    for (int axis = 0; axis < AXES; axis++)
        if (is_mean && given.extent[axis] == 1)
            gain /= (double)extent[axis];
        else if (given.extent[axis] != extent[axis] && extent[axis] != 1)
            graph_check(graph, FAIL(graph->error, CONV_ERROR_ARGUMENT,
                                    "a result and its gradient differ in size"));
    return (gradient){graph_repeat(graph, graph_add(graph, &given), extent), gain};
}

/* It is summed along the axes where the caller's array is one long. */
static void give_gradient(graph *graph, gradient found, const job_array *out, int index) {
    int64_t extent[AXES];
    memcpy(extent, out->part.samples.size, sizeof extent);
    memcpy(extent, out->extent, sizeof out->extent);
    unsigned summed_axes = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        summed_axes |= (unsigned)(extent[axis] == 1) << axis;
    const node_id zero = graph_constant(graph, 0);
    node_id value = found.value ? graph_sum(graph, found.value, summed_axes)
                                : graph_repeat(graph, zero, extent);
    if (found.value && found.gain != 1)
        value = graph_arithmetic(graph, OP_SCALE, value, graph_constant(graph, found.gain), zero);
    value = graph_encode(graph, value, NO_NODE, NO_NODE, &out->encoding, false);
    if (value && memcmp(graph->nodes[value].extent, extent, sizeof extent) != 0)
        graph_check(graph, FAIL(graph->error, CONV_ERROR_ARGUMENT,
                                "a gradient has its input's size along the filtered axes, and the "
                                "results' along the others"));
    graph_set_result(graph, value, index);
}

static void build(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                  stage *stages) {
    (void)stages;
    const conv_plan *forward = plan->subject;
    struct job forward_job;
    stage unused[CONV_MAX_CHAIN];
    if (graph_check(graph, find_forward_job(forward, job, &forward_job, graph->error)))
        forward->build(forward, &forward_job, inputs, graph, unused);
    const node_id end = graph->end;
    gradient *gradients = calloc((size_t)end, sizeof *gradients);
    if (!gradients) {
        graph_check(graph, OUT_OF_MEMORY(graph->error));
        return;
    }
    for (node_id id = 1; id < end; id++) {
        const int result = graph->nodes[id].result;
        graph->nodes[id].result = graph->nodes[id].stage = 0;
        /* The borderless twin has options of its own. */
        if (graph->nodes[id].footprint.has_border &&
            plan->options.border != forward->options.border)
            graph->nodes[id].footprint.border = plan->options.border;
        if (result)
            gradients[id] = take_gradient(graph, id, inputs[forward->input_count + result - 1],
                                          forward->is_mean);
    }
    graph_propagate(graph, gradients, end);
    for (int k = 0, index = 0; k < forward->input_count; k++)
        if (plan->wanted_inputs >> k & 1) {
            give_gradient(graph, gradients[inputs[k]], &job->out[index], index);
            index++;
        }
    free(gradients);
}

static conv_status create(const conv_plan *forward, uint32_t wanted, conv_border border,
                          conv_plan **plan, conv_error *error) {
    conv_plan_options options = forward->options;
    options.verify = CONV_VERIFY_NONE;
    options.border = border;
    TRY(plan_create_graph(forward->context, build, forward, &options, plan, error));
    conv_plan *made = *plan;
    made->input_count = forward->input_count + forward->result_count;
    made->result_count = __builtin_popcount(wanted);
    made->wanted_inputs = wanted;
    made->gradient_inputs = forward->gradient_inputs | UINT32_MAX << forward->input_count;
    made->needs_doubles = forward->needs_doubles;
    made->run_page = page_plan_run;
    made->bytes = forward->bytes;
    memcpy(made->along, forward->along, sizeof made->along);
    return CONV_OK;
}

static bool folds_margins(const conv_plan *forward) {
    const conv_plan_options *options = &forward->options;
    return (options->border == CONV_BORDER_EDGE || options->border == CONV_BORDER_REFLECT101) &&
           options->mode == CONV_MODE_SAME && !options->reproducible && !forward->gradient_inputs;
}

/* A fold is one more pass over the whole, which a border of zeros does without. The results that
 * see the border lie within the reach on one side, and pass gradients on by that on the other. */
static conv_status add_borderless(conv_plan *plan, conv_error *error) {
    const conv_plan *forward = plan->subject;
    int64_t before[FILTER_AXES], after[FILTER_AXES];
    TRY(conv_plan_reach(forward, before, after, error));
    for (int axis = 0; axis < FILTER_AXES; axis++)
        plan->rim[axis] = before[axis] + after[axis] > 0 ? before[axis] + 1 + after[axis] : 0;
    if (plan->rim[AXIS_X] > 0)
        plan->rim[AXIS_X] = max64(plan->rim[AXIS_X], NARROWEST_RIM);
    return create(forward, plan->wanted_inputs, CONV_BORDER_ZERO, &plan->borderless, error);
}

conv_status conv_plan_create_gradient(const conv_plan *forward, uint64_t wanted, conv_plan **plan,
                                      conv_error *error) {
    if (!forward || !plan)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_plan_create_gradient: an argument is NULL");
    *plan = NULL;
    const int input_count = forward->input_count + forward->result_count;
    if (wanted == 0 || wanted >> forward->input_count)
        return FAIL(error, CONV_ERROR_ARGUMENT, "choose among the plan's %d inputs",
                    forward->input_count);
    if (input_count > MOST_INPUTS)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a plan with a gradient has at most %d inputs and results together, not %d",
                    MOST_INPUTS, input_count);
    if (forward->outside)
        return FAIL(error, CONV_ERROR_UNSUPPORTED, "a plan with regions has no gradient");
    conv_status status = create(forward, (uint32_t)wanted, forward->options.border, plan, error);
    if (status == CONV_OK && folds_margins(forward) && !(wanted & forward->weight_inputs))
        status = add_borderless(*plan, error);
    if (status != CONV_OK) {
        conv_plan_destroy(*plan);
        *plan = NULL;
    }
    return status;
}
