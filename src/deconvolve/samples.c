/* Samples are converted where the solver's arrays lie. So they travel to and from a GPU in the
 * caller's own type, through an array of the solver's that is idle. */
#include "deconvolve/samples.h"

#include <float.h>

#include "base/error.h"
#include "deconvolve/iteration.h"
#include "deconvolve/steps.h"
#include "deconvolve/survey.h"
#include "engine/workspace.h"

static bool travels(const solver *self, const array *given) {
    return self->arrays->resident && !given->resident;
}

static array stand_in(const solver *self, const array *given, solver_array idle) {
    array view = *given;
    workspace_shape(&view, false);
    view.base = self->arrays[idle].base;
    view.offset = 0;
    view.resident = true;
    return view;
}

static void build_load(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                       stage *stages) {
    (void)stages;
    const levels *found = plan->subject;
    node_id value = step_samples(graph, job, inputs, job->in->extent);
    if (found->lowest < 0)
        value = step_apply(graph, OP_MAXIMUM, graph_constant(graph, -found->lift), value);
    value = step_scale(graph, value, found->exponent);
    step_give(graph, job, 0,
              step_apply_number(graph, OP_ADD, value, ldexp(found->lift, found->exponent)));
}

conv_status samples_load(const solver *self, const volume *part, const levels *found, int64_t item,
                         conv_error *error) {
    job load = job_reading(self->call, part);
    load.holder = solver_holder(self);
    for (int k = 0; k < load.input_count && travels(self, &part->in); k++) {
        array *input = &load.in[k].part.samples;
        const array there = stand_in(self, input, k ? COVERAGES : CORRECTIONS);
        TRY(step_copy(self->call, self->handle, input, &there, error));
        *input = there;
    }
    const array target = array_slice(self->arrays[IMAGE], AXIS_ITEM, item, 1);
    job_write(&load, &target);
    return step_run_graph(self->call, build_load, found, &load, error);
}

/* From the estimate, and from the image or the coverage, which tell the holes. */
static void build_store(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                        stage *stages) {
    (void)stages;
    const solver *self = plan->subject;
    const node_id holes = step_input(graph, inputs[1]);
    const node_id is_valid = self->call->options.missing == CONV_MISSING_FILL
                                 ? step_apply_number(graph, OP_GREATER, holes, LEAST_COVERAGE)
                                 : step_apply(graph, OP_IS_NUMBER, holes, NO_NODE);
    node_id value = step_apply_number(graph, OP_SUBTRACT, step_input(graph, inputs[0]),
                                      LEAST_ESTIMATE + solver_units(self, self->levels->lift));
    value = step_apply_number(graph, OP_MINIMUM, step_scale(graph, value, -self->levels->exponent),
                              job->out->encoding.type == CONV_F64 ? DBL_MAX : FLT_MAX);
    const bool has_mask = job->result_count > 1;
    const double hole = has_mask && !job->out->encoding.has_nodata ? 0 : NAN;
    step_give(graph, job, 0,
              graph_arithmetic(graph, OP_SELECT, is_valid, value, graph_constant(graph, hole)));
    if (has_mask)
        step_give(graph, job, 1,
                  step_apply_number(graph, OP_MULTIPLY, is_valid,
                                    fmin(type_full_scale(job->out->encoding.type), UINT16_MAX)));
}

/* The light of the result, and that which its type is too small for. */
static conv_status add_light(const solver *self, const array *estimate, conv_type type,
                             conv_error *error) {
    deconvolution *call = self->call;
    const double limits[] = {0, type_full_scale(type)};
    double *totals[] = {&call->light, &call->light_lost};
    job samples = job_on(call, solver_holder(self));
    job_read(&samples, estimate);
    for (int k = 0; k < (call->report->clamped ? 2 : 1); k++) {
        double excess;
        TRY(survey_excess(call, samples, solver_units(self, limits[k] + self->levels->lift), false,
                          &excess, error));
        *totals[k] += ldexp(excess, -self->levels->exponent);
    }
    return CONV_OK;
}

conv_status samples_store(const solver *self, const volume *part, conv_error *error) {
    deconvolution *call = self->call;
    const array estimate = solver_middle(self, ESTIMATE), coverage = solver_middle(self, COVERAGES);
    const array *targets[] = {&part->out, &part->out_mask};
    job store = job_on(call, solver_holder(self));
    job_read(&store, &estimate);
    job_read(&store, call->options.missing == CONV_MISSING_FILL ? &coverage : &self->arrays[IMAGE]);
    for (int k = 0; k < 2 && targets[k]->base; k++) {
        const array there = stand_in(self, targets[k], k ? RATIOS : CORRECTIONS);
        job_write(&store, travels(self, &part->out) ? &there : targets[k]);
    }
    store.out->encoding.has_nodata = call->whole.out->encoding.has_nodata;
    store.out->encoding.nodata = call->whole.out->encoding.nodata;
    TRY(step_run_graph(call, build_store, self, &store, error));
    for (int k = 0; k < 2 && targets[k]->base && travels(self, &part->out); k++)
        TRY(step_copy(call, self->handle, &store.out[k].part.samples, targets[k], error));
    return type_is_float(part->out.type) ? CONV_OK
                                         : add_light(self, &estimate, part->out.type, error);
}

static void build_alpha(const conv_plan *plan, const job *job, const node_id *inputs, graph *graph,
                        stage *stages) {
    (void)plan, (void)stages;
    const node_id share = step_apply_number(graph, OP_DIVIDE, step_input(graph, inputs[0]),
                                            type_full_scale(job->in->encoding.type));
    step_give(
        graph, job, 0,
        step_apply_number(graph, OP_MULTIPLY, share, type_full_scale(job->out->encoding.type)));
}

conv_status samples_copy_alpha(deconvolution *call, const volume *alpha, conv_error *error) {
    job copy = job_reading(call, alpha);
    job_write(&copy, &alpha->out);
    return step_run_graph(call, build_alpha, NULL, &copy, error);
}
