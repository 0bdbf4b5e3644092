#include "engine/formula_graph.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/shapes.h"
#include "graph/stages.h"
#include "graph/subsample.h"
#include "serial/rules.h"

static conv_status check_weights(const formula *formula, const job *job, const int64_t extent[AXES],
                                 conv_error *error) {
    for (int k = 0; k < job->input_count; k++)
        for (int axis = 0; axis < FILTER_AXES; axis++) {
            const int64_t side = formula->sides[k][axis], own = job->in[k].extent[axis];
            if (side ? own != side : own != 1 && own != extent[axis])
                return FAIL(error, CONV_ERROR_ARGUMENT,
                            "input %d is %" PRId64 " long along %c, which its binding does not say",
                            k, own, "xyz"[axis]);
        }
    return CONV_OK;
}

/* A filter takes a number as a whole image of that value, so that it meets the border. */
static expression_facts study(const formula *formula, const job *job, const expression *own,
                              const expression_facts *facts, const int64_t extent[AXES]) {
    expression_facts found = {{1, 1, 1}, false, false};
    const bool is_filter = own->kind >= EXPRESSION_FILTER;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        if (own->kind == EXPRESSION_INPUT && !formula->sides[own->index][axis])
            found.extent[axis] = job->in[own->index].extent[axis];
        if (is_filter && formula->expressions[own->args[0]].kind == EXPRESSION_NUMBER)
            found.extent[axis] = extent[axis];
        for (int k = 0; k < COUNT_OF(own->args) && own->args[k]; k++) {
            found.extent[axis] = max64(found.extent[axis], facts[own->args[k]].extent[axis]);
            found.has_missing |= facts[own->args[k]].has_missing;
            found.has_alpha |= facts[own->args[k]].has_alpha;
        }
    }
    const job_array *source = job_alpha_source(job);
    if (own->kind == EXPRESSION_INPUT) {
        found.has_missing = encoding_has_missing(&job->in[own->index].encoding);
        found.has_alpha =
            source == &job->in[own->index] && source->encoding.alpha == CONV_ALPHA_STRAIGHT;
    }
    found.has_alpha &= memcmp(found.extent, source->extent, sizeof found.extent) == 0;
    return found;
}

conv_status formula_study(const conv_plan *plan, const job *job, expression_facts **facts,
                          int64_t extent[AXES], conv_error *error) {
    const formula *formula = plan->formula;
    TRY(plan_broadcast(plan, job, extent, error));
    TRY(check_weights(formula, job, extent, error));
    if (!(*facts = calloc((size_t)formula->end, sizeof **facts)))
        return OUT_OF_MEMORY(error);
    EACH_EXPRESSION (id, formula)
        if (formula->expressions[id].uses)
            (*facts)[id] = study(formula, job, &formula->expressions[id], *facts, extent);
    return CONV_OK;
}

encoding formula_input(const conv_plan *plan, const job *job, int index) {
    encoding own = job->in[index].encoding;
    own.white = plan->options.linear ? type_full_scale(own.type) : 0;
    return own;
}

/* Into a type with another range, the scale is a change of units, and moves white too. */
encoding formula_result(const conv_plan *plan, const job *job, int index) {
    encoding own = job->out[index].encoding;
    if (plan->is_mean)
        own.type = job_real(plan, job);
    const double white = formula_input(plan, job, 0).white,
                 moved = white * fabs(plan->options.scale);
    own.white = own.type == job->in->encoding.type || !isnormal((float)moved) ? white : moved;
    return own;
}

stage formula_stage(const conv_plan *plan, const job *job, const conv_filter *filter,
                    bool has_missing) {
    const conv_plan_options *options = &plan->options;
    const encoding reals = {.type = job_real(plan, job), .has_nodata = has_missing, .nodata = NAN};
    const double white = formula_input(plan, job, 0).white, outside = options->border_value;
    return (stage){.filter = filter,
                   .border = options->border,
                   .missing = options->missing,
                   .border_colour = white != 0 ? light_from_srgb(outside, white) : outside,
                   .border_alpha = outside / type_full_scale(job_alpha_source(job)->encoding.type),
                   .scale = 1,
                   .normalize = options->normalize,
                   .precise = reals.type == CONV_F64,
                   .in = reals,
                   .out = reals};
}

/* ---- The graph ---- */

typedef struct builder {
    const conv_plan *plan;
    const job *job;
    const node_id *inputs;
    graph *graph;
    int64_t extent[AXES];
    expression_facts *facts;
    node_id *nodes; /* of each expression */
} builder;

static node_id apply_to_number(const builder *self, int operation, node_id value, double number) {
    return graph_arithmetic(self->graph, operation, value, graph_constant(self->graph, number),
                            NO_NODE);
}

/* A product that goes only into a sum is one instruction with it, and is rounded as before. */
static node_id build_operation(const builder *self, expression_id id) {
    const expression *all = self->plan->formula->expressions, *own = &all[id];
    const node_id *nodes = self->nodes;
    for (int k = 0; k < 2 && own->index == OP_ADD; k++) {
        const expression *product = &all[own->args[k]];
        if (product->kind == EXPRESSION_OPERATION && product->index == OP_MULTIPLY &&
            product->uses == 1)
            return graph_arithmetic(self->graph, OP_SCALE, nodes[product->args[0]],
                                    nodes[product->args[1]], nodes[own->args[!k]]);
    }
    const node_id a = nodes[own->args[0]], b = nodes[own->args[1]];
    const node_id value = graph_arithmetic(self->graph, own->index, a, b, nodes[own->args[2]]);
    if (!self->facts[id].has_missing || !operation_hides_holes(own->index))
        return value;
    return graph_arithmetic(self->graph, OP_KEEP_HOLES, value, a, own->index == OP_SELECT ? a : b);
}

/* A kernel's constant border is only ever 0, so any other is read with the samples. */
static node_id build_correlation(const builder *self, const expression *own, node_id samples,
                                 const stage *definition) {
    unsigned axes = 0;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        axes |= (unsigned)(self->plan->formula->sides[own->index][axis] != 0) << axis;
    const bool flips = (own->kind == EXPRESSION_CONVOLUTION) != self->plan->options.flip;
    const bool pads = definition->border_colour != 0;
    const node padded =
        border_node(self->graph, samples, definition->border, definition->border_colour);
    const node_id given = self->nodes[own->args[1]];
    const node_id weights =
        definition->normalize ? graph_normalize(self->graph, given, axes) : given;
    const node_id sums =
        graph_correlate_by(self->graph, pads ? graph_add(self->graph, &padded) : samples, weights,
                           axes, flips, NULL, CONV_MODE_SAME, definition->border);
    self->graph->nodes[sums].footprint.has_border = !pads;
    return sums;
}

/* Scaled so that it is `opaque` where nothing shows through. */
static node_id build_alpha(const builder *self, double opaque) {
    const job_array *source = job_alpha_source(self->job);
    const node alpha =
        convert_node(self->graph, self->inputs[source - self->job->in], job_colours(source), 1);
    return apply_to_number(self, OP_MULTIPLY, graph_add(self->graph, &alpha),
                           opaque / type_full_scale(source->encoding.type));
}

static node_id build_filter(const builder *self, expression_id id) {
    const formula *formula = self->plan->formula;
    const expression *own = &formula->expressions[id];
    node_id samples = self->nodes[own->args[0]];
    if (formula->expressions[own->args[0]].kind == EXPRESSION_NUMBER &&
        (samples = apply_to_number(self, OP_MULTIPLY, samples, 1)))
        memcpy(self->graph->nodes[samples].extent, self->extent, sizeof self->facts->extent);
    const bool is_known = own->kind == EXPRESSION_FILTER;
    const stage definition =
        formula_stage(self->plan, self->job, is_known ? formula->filters[own->index] : NULL,
                      self->facts[id].has_missing);
    if (!is_known)
        return build_correlation(self, own, samples, &definition);
    const node_id alpha = self->facts[id].has_alpha ? build_alpha(self, 1) : NO_NODE;
    return graph_filter(self->graph, samples, alpha, &definition,
                        &self->plan->formula_traits[own->index]);
}

static node_id build_expression(const builder *self, expression_id id) {
    const expression *own = &self->plan->formula->expressions[id];
    if (own->kind == EXPRESSION_NUMBER)
        return graph_constant(self->graph, own->number);
    if (own->kind == EXPRESSION_OPERATION)
        return build_operation(self, id);
    if (own->kind != EXPRESSION_INPUT)
        return build_filter(self, id);
    const encoding as = formula_input(self->plan, self->job, own->index);
    return graph_decode(self->graph, self->inputs[own->index], &as);
}

static node_id finish_colours(const builder *self, int index) {
    const conv_plan_options *options = &self->plan->options;
    node_id value = self->nodes[self->plan->formula->results[index]];
    if (options->scale != 1 || options->bias != 0 || options->absolute) {
        const node_id scale = graph_constant(self->graph, options->scale);
        value = graph_arithmetic(self->graph, options->absolute ? OP_SCALE_ABSOLUTE : OP_SCALE,
                                 value, scale, graph_constant(self->graph, options->bias));
    }
    const double white = formula_result(self->plan, self->job, index).white;
    return white != 0 ? apply_to_number(self, OP_SRGB_ENCODE, value, white) : value;
}

/* Alpha is copied. A mask says where every result is there. */
static node_id build_last_channel(const builder *self, const encoding *out,
                                  const node_id *colours) {
    if (out->alpha == CONV_ALPHA_NONE)
        return NO_NODE;
    if (out->alpha == CONV_ALPHA_MASK) {
        node_id mask = graph_constant(self->graph, type_full_scale(out->type));
        for (int k = 0; k < self->job->result_count; k++)
            mask = graph_arithmetic(self->graph, OP_KEEP_HOLES, mask, colours[k], colours[k]);
        return apply_to_number(self, OP_COALESCE, mask, 0);
    }
    return build_alpha(self, type_full_scale(out->type));
}

static void build_results(const builder *self) {
    const conv_plan *plan = self->plan;
    node_id colours[MOST_RESULTS] = {0}, results[MOST_RESULTS];
    for (int k = 0; k < plan->result_count; k++)
        colours[k] = finish_colours(self, k);
    for (int k = 0; k < plan->result_count; k++) {
        const encoding out = formula_result(plan, self->job, k);
        const node_id last = build_last_channel(self, &out, colours);
        results[k] = graph_encode(self->graph, colours[k], last, NO_NODE, &out,
                                  job_has_missing(self->job) || out.has_nodata);
        if (!results[k])
            return;
        int64_t *extent = self->graph->nodes[results[k]].extent;
        memcpy(extent, self->extent, sizeof self->extent);
        extent[AXIS_CHANNEL] += last != NO_NODE;
    }
    lattice kept;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t step = plan->options.step[axis];
        kept.along[axis] =
            (struct axis_lattice){self->extent[axis], plan->along[axis].start, step,
                                  divide_up(self->extent[axis] + plan->along[axis].growth, step)};
    }
    graph_subsample(self->graph, &kept, results, plan->result_count);
    for (int k = 0; k < plan->result_count; k++)
        graph_set_result(self->graph, results[k], k);
}

void formula_build(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                   stage *stages) {
    (void)stages;
    const formula *formula = plan->formula;
    builder self = {plan, job, inputs, graph,
                    .nodes = calloc((size_t)formula->end, sizeof(node_id))};
    const conv_status status =
        self.nodes ? formula_study(plan, job, &self.facts, self.extent, graph->error)
                   : OUT_OF_MEMORY(graph->error);
    if (graph_check(graph, status) && status == CONV_OK) {
        EACH_EXPRESSION (id, formula)
            if (formula->expressions[id].uses && graph->status == CONV_OK)
                self.nodes[id] = build_expression(&self, id);
        build_results(&self);
    }
    free(self.facts);
    free(self.nodes);
}
