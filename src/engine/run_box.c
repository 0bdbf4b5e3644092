#include "engine/run_box.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/correlate_arrays.h"
#include "engine/formula_verify.h"
#include "engine/launches.h"
#include "engine/long_rows.h"
#include "engine/means.h"
#include "engine/session.h"
#include "graph/program.h"
#include "os/clock.h"

/* Past this time for a tile, a GPU's queue is waited for, so that a run can still be cancelled. */
#define LONGEST_QUEUED_MS 10.0

/* What the sessions that work on one box share. */
typedef struct shared_box {
    execution *call;
    const schedule *schedule;
    job *job; /* these two in the schedule's order of axes */
    tiling tiles;
    workspace space;
    means means; /* if the job has them */
    atomic_int_fast64_t next_tile, clamped;
    _Atomic conv_status status; /* the first failure */
    conv_error *error;
} shared_box;

/* One session of them. */
typedef struct worker {
    shared_box *shared;
    const backend *backend;
    const graph *graph;
    session *session;
    box *boxes; /* these two for each node, in the current tile */
    window *values;
} worker;

/* ---- Verifying ---- */

static conv_verify extent_to_verify(const shared_box *shared) {
    return shared->call->skips_verifying ? CONV_VERIFY_NONE
                                         : shared->schedule->plan->options.verify;
}

/* What lies between a chain's stages lasts only as long as its tile, and resident arrays can be
 * fetched only in a session. */
static bool verifies_each_tile(const shared_box *shared) {
    return extent_to_verify(shared) != CONV_VERIFY_NONE &&
           (shared->schedule->plan->link_count > 1 || shared->job->in->part.samples.resident ||
            shared->job->is_mean);
}

static void order_back(const schedule *schedule, int back[FILTER_AXES]) {
    for (int axis = 0; axis < FILTER_AXES; axis++)
        back[schedule->target.order[axis]] = axis;
}

/* Takes `count` of a formula's results from `first` on, in the schedule's order of axes. */
static conv_status verify_results(const shared_box *shared, const window *results, int first,
                                  int count, conv_error *error) {
    const schedule *schedule = shared->schedule;
    int back[FILTER_AXES];
    order_back(schedule, back);
    job judged = *shared->job;
    for (int k = 0; k < count; k++)
        judged.out[first + k].part = results[k];
    job_permute(&judged, back);
    return formula_verify(schedule->plan, &judged, first, count,
                          schedule_algorithm(schedule, 1, schedule->lowered.end - 1),
                          &shared->call->verified, error);
}

/* The stage's nodes come after `source`, up to `id`. Its definition has the plan's order of axes.
 */
static conv_status verify(const shared_box *shared, node_id source, node_id id, const window *in,
                          const window *out, conv_error *error) {
    const schedule *schedule = shared->schedule;
    const conv_plan *plan = schedule->plan;
    const stage *definition = &schedule->stages[schedule->lowered.nodes[id].stage - 1];
    int back[FILTER_AXES];
    order_back(schedule, back);
    window inputs = window_permute(in, back), outputs = window_permute(out, back);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        outputs.first[axis] = outputs.first[axis] * (definition->skipped[axis] + 1) +
                              mode_start(plan->options.mode, definition->filter, axis);
    return verify_stage(definition, &inputs, &outputs, extent_to_verify(shared),
                        schedule_algorithm(schedule, source + 1, id), plan->context->pool,
                        &shared->call->verified, error);
}

/* Replaces a resident array with a copy in host memory, which `copy` then owns. */
static conv_status fetch(const worker *worker, array *view, void **copy, conv_error *error) {
    if (!view->resident)
        return CONV_OK;
    bool planar = !array_has_packed_rows(view);
    array host = planar ? array_planes(view) : *view;
    TRY(array_allocate(&host, error));
    *copy = host.base;
    host = planar ? array_of_planes(&host, view->channels) : host;
    conv_status status = session_download(worker->session, worker->backend, view, &host, error);
    *view = host;
    TRY(status);
    return worker->backend->memory->wait(worker->session, error);
}

static conv_status verify_tile(const worker *worker, node_id source, node_id id,
                               conv_error *error) {
    window in = worker->values[source], out = worker->values[id];
    void *copies[2] = {0};
    conv_status status = fetch(worker, &in.samples, &copies[0], error);
    if (status == CONV_OK)
        status = fetch(worker, &out.samples, &copies[1], error);
    if (status == CONV_OK)
        status = verify(worker->shared, source, id, &in, &out, error);
    free(copies[0]);
    free(copies[1]);
    return status;
}

/* ---- One tile ---- */

static conv_status upload(void *user, const window *from, const array *to, conv_error *error) {
    const worker *worker = user;
    return session_upload(worker->session, worker->backend, &from->samples, to, error);
}

static conv_status launch_rows(const worker *worker, const kernel *kernel, const operands *whole,
                               conv_error *error) {
    if (kernel->variant->takes_long_rows)
        return worker->backend->launch(worker->session, kernel, whole, error);
    operands parts[MOST_ROW_PARTS];
    const int count = long_rows_cut(&kernel->problem->filter->trimmed, whole, parts);
    for (int k = 0; k < count; k++)
        TRY(worker->backend->launch(worker->session, kernel, &parts[k], error));
    return CONV_OK;
}

static conv_status launch_kernel(const worker *worker, node_id id, conv_error *error) {
    const kernel *kernel = worker->graph->nodes[id].correlate.kernel;
    const int64_t pages = launch_pages(worker->graph, id, worker->values);
    for (int64_t first = 0; first < pages;) {
        operands operands = launch_operands(worker->graph, id, worker->values, first);
        operands.memory = worker->shared->schedule->kernel_memory;
        TRY(launch_rows(worker, kernel, &operands, error));
        first += operands.out.depth;
    }
    return CONV_OK;
}

static conv_status run_node(worker *worker, node_id id, conv_error *error) {
    const shared_box *shared = worker->shared;
    const node *node = &worker->graph->nodes[id];
    if (node->kind == NODE_INPUT && shared->space.holds_inputs)
        return window_gather(&shared->job->in[node->input].part, &worker->values[id], upload,
                             worker, error);
    if (node->kind == NODE_CORRELATE)
        return launch_kernel(worker, id, error);
    if (node->kind == NODE_CORRELATE_ARRAYS)
        return arrays_run(shared->schedule, worker->session, id, worker->values, error);
    if (!node->program)
        return CONV_OK;
    if (program_has_sums(node->program)) {
        fused_work fused;
        launch_fused(worker->graph, id, worker->boxes, worker->values, shared->job->parameters,
                     &fused);
        return worker->backend->fuser->launch(worker->session, node->program->prepared,
                                              node->program->layout, &fused, error);
    }
    pointwise work;
    launch_pointwise(worker->graph, id, worker->values, shared->job->parameters, &work);
    return worker->backend->launch_pointwise(worker->session, node->program->prepared, &work,
                                             error);
}

/* Along which the launch that stores a result has averaged its rows; or AXIS_X. */
static int averaged_axis(const graph *graph, node_id id) {
    EACH_NODE (launch, graph) {
        const fused_program *program = graph->nodes[launch].program;
        for (int k = 0; program_has_sums(program) && k < program->view_count; k++)
            if (program->views[k].array == id && program->sums.averaged_views >> k & 1)
                return program->sums.down;
    }
    return AXIS_X;
}

/* Takes a result out of the workspace. */
static conv_status deliver(const worker *worker, node_id id, conv_error *error) {
    shared_box *shared = worker->shared;
    const int result = worker->graph->nodes[id].result - 1;
    window values = worker->values[id];
    if (!shared->job->is_mean) {
        window target = window_crop(&shared->job->out[result].part, &worker->boxes[id]);
        return session_download(worker->session, worker->backend, &values.samples, &target.samples,
                                error);
    }
    if (shared->job->holder)
        return means_add_resident(&shared->means, result, &values, averaged_axis(worker->graph, id),
                                  worker->session, error);
    void *copy = NULL;
    conv_status status = fetch(worker, &values.samples, &copy, error);
    if (status == CONV_OK && verifies_each_tile(shared))
        status = verify_results(shared, &values, result, 1, error);
    if (status == CONV_OK)
        means_add(&shared->means, result, &values, worker->session->device->pool);
    free(copy);
    return status;
}

static conv_status run_tile(worker *worker, const box *tile, conv_error *error) {
    const shared_box *shared = worker->shared;
    const graph *graph = worker->graph;
    workspace space = shared->space;
    space.base = worker->session->workspace[worker->session->queue];
    workspace_bind(graph, shared->job, tile, AT_ITS_PLACE, &space, worker->boxes, worker->values);
    node_id stage_source = 1;
    EACH_NODE (id, graph) {
        TRY(run_node(worker, id, error));
        if (graph->nodes[id].stage && verifies_each_tile(shared))
            TRY(verify_tile(worker, stage_source, id, error));
        stage_source = graph->nodes[id].stage ? id : stage_source;
    }
    for (node_id id = 1; id < graph->end && space.holds_results; id++)
        if (graph->nodes[id].result)
            TRY(deliver(worker, id, error));
    return CONV_OK;
}

/* ---- One session ---- */

static conv_status run_tiles(session *session, void *argument, conv_error *error) {
    worker *worker = argument;
    shared_box *shared = worker->shared;
    execution *call = shared->call;
    const bool waits = call->meter.tell && worker->backend->memory &&
                       shared->schedule->price.run_ms > LONGEST_QUEUED_MS;
    const int64_t count = tiling_count(&shared->tiles), turns = count * (call->bursts + 1);
    worker->session = session;
    for (int64_t turn; shared->status == CONV_OK && (turn = shared->next_tile++) < turns;) {
        const box tile = tiling_at(&shared->tiles, turn % count);
        session->queue = (int)(turn % count % session->queue_count);
        TRY(run_tile(worker, &tile, error));
        if (waits)
            TRY(worker->backend->memory->wait(session, error));
        TRY(meter_advance(&call->meter, box_samples(&tile), error));
    }
    return CONV_OK;
}

static bool may_clamp(const graph *graph) {
    EACH_NODE (id, graph) {
        const node *node = &graph->nodes[id];
        if (node->kind == NODE_CORRELATE ? node->correlate.kernel->problem->may_clamp
                                         : node->kind == NODE_ENCODE && !type_is_float(node->type))
            return true;
    }
    return false;
}

static void hold_session(void *argument, int number) {
    shared_box *shared = argument;
    const schedule *schedule = shared->schedule;
    const execution *call = shared->call;
    const graph *graph = &schedule->lowered;
    session session = {.device = schedule_device(schedule, number),
                       .on_stream = call->on_stream,
                       .stream = call->stream,
                       .may_clamp = !call->on_stream && !call->bursts && may_clamp(graph),
                       .queue_count = schedule->queues,
                       .workspace_bytes = schedule->workspace_bytes + means_workspace(shared->job),
                       .watch = call->verified.watch};
    window *values = malloc((size_t)graph->end * (sizeof(window) + sizeof(box)));
    conv_error why;
    conv_status status = values ? CONV_OK : OUT_OF_MEMORY(&why), none = CONV_OK;
    if (values) {
        worker worker = {shared, schedule->handle->backend,    graph,
                         NULL,   (box *)(values + graph->end), values};
        status = session_hold(&session, worker.backend, run_tiles, &worker, &why);
    }
    free(values);
    shared->clamped += session.clamped;
    if (status != CONV_OK && atomic_compare_exchange_strong(&shared->status, &none, status))
        error_format(shared->error, "%s", why.message);
}

/* Kernels then take the host's array as a resident one. */
static bool writes_in_place(const shared_box *shared) {
    const device_handle *handle = shared->schedule->handle;
    const array *out = &shared->job->out->part.samples;
    return shared->schedule->travels && shared->job->result_count == 1 && !shared->job->is_mean &&
           handle->backend->memory->writes_in_place && array_has_packed_rows(out) &&
           handle->backend->memory->writes_in_place(handle->device, out);
}

conv_status run_box(execution *call, const schedule *schedule, const job *job, const box *part,
                    conv_error *error) {
    struct job permuted;
    job_copy(&permuted, job);
    shared_box shared = {call,          schedule, &permuted, schedule->tiles, schedule->space,
                         .error = error};
    job_permute(shared.job, schedule->target.order);
    shared.tiles.whole = *part;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        shared.tiles.whole.along[axis] = part->along[schedule->target.order[axis]];
    const window out = window_crop(&shared.job->out->part, &shared.tiles.whole);
    if (writes_in_place(&shared)) {
        shared.space.holds_results = false;
        shared.job->out->part.samples.resident = true;
    }
    /* A verdict takes one tile at a time. */
    int64_t sessions =
        verifies_each_tile(&shared) ? 1 : min64(schedule->sessions, tiling_count(&shared.tiles));
    double start = clock_ms();
    if (job->is_mean)
        TRY(means_begin(&shared.means, shared.job, schedule->plan->options.reproducible, error));
    pool_run_watched(schedule->plan->context->pool, (int)sessions, hold_session, &shared,
                     call->verified.watch);
    if (job->is_mean)
        means_end(&shared.means);
    TRY(shared.status);
    call->report->filter_ms += clock_ms() - start;
    call->report->clamped += shared.clamped;
    if (verifies_each_tile(&shared) || extent_to_verify(&shared) == CONV_VERIFY_NONE)
        return CONV_OK;
    if (!schedule->plan->formula)
        return verify(&shared, 1, schedule->lowered.end - 1, &shared.job->in->part, &out, error);
    window results[MOST_RESULTS];
    for (int k = 0; k < job->result_count; k++) {
        box own = shared.tiles.whole;
        own.along[AXIS_CHANNEL] = (span){0, job->out[k].part.samples.channels};
        results[k] = window_crop(&shared.job->out[k].part, &own);
    }
    return verify_results(&shared, results, 0, job->result_count, error);
}
