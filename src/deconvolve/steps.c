#include "deconvolve/steps.h"

#include <float.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/execute.h"
#include "engine/session.h"
#include "os/memory.h"

/* A tile touches so much of the memory cap, and a job that is no convolution works in as much. */
enum { TILES_PER_CAP = 3 };

/* The system maps so many bytes on each side of those that are read. */
#define MAPPED_AROUND (64 * KIB)

conv_status tell_progress(deconvolution *call, int iteration, double fit, conv_error *error) {
    if (call->scratch.base)
        memory_shed_scratch(call->scratch.base, call->scratch.width);
    conv_progress progress = {fmin(call->done, 1), iteration, fit};
    conv_status status = call->options.progress
                             ? call->options.progress(call->options.user, &progress, error)
                             : CONV_OK;
    call->is_cancelled = status != CONV_OK;
    return status;
}

job job_on(const deconvolution *call, device_handle *holder) {
    return (job){.holder = holder, .memory = call->whole.memory / TILES_PER_CAP};
}

void job_read(job *job, const array *input) {
    job->in[job->input_count++] = job_array_of(input);
}

void job_write(job *job, const array *result) {
    job->out[job->result_count++] = job_array_of(result);
}

/* ---- Tiles ---- */

static double touched_bytes(const array *view, const box *part) {
    const span *along = part->along;
    int64_t row = along[AXIS_X].count * llabs(view->pixel_stride);
    int64_t apart = max64(llabs(view->stride), row);
    return (double)min64(row + 2 * MAPPED_AROUND, apart) *
           (double)(along[AXIS_Y].count * along[AXIS_Z].count * along[AXIS_ITEM].count);
}

static tiling cut_tiles(const deconvolution *call, const array *results, const tile_cost *cost) {
    const box whole = box_of_size(results->size);
    const int64_t least[AXES] = {MAPPED_AROUND, 1, 1, 1, 1};
    tiling tiles = tiling_uncut(&whole);
    tiling_cut_to_fit(&tiles, cost, (double)call->whole.memory / TILES_PER_CAP, least);
    return tiles;
}

/* A tile that is thinner than half of its halo would take many times as long. */
int64_t step_least_memory(const deconvolution *call, const array *estimate) {
    box inputs = FIRST_SAMPLE, results = FIRST_SAMPLE;
    for (int axis = 0; axis < FILTER_AXES; axis++) {
        const int64_t halo = call->psf->size[axis] - 1, extent = estimate->size[axis];
        results.along[axis].count = min64(axis == AXIS_X ? MAPPED_AROUND : halo / 2 + 1, extent);
        inputs.along[axis].count = min64(results.along[axis].count + halo, extent);
    }
    return TILES_PER_CAP *
           (int64_t)(touched_bytes(estimate, &inputs) + touched_bytes(estimate, &results));
}

typedef struct tiled_job {
    const job *whole;
    graph graph;
} tiled_job;

static double bytes_of_job(void *user, const int64_t size[AXES]) {
    tiled_job *self = user;
    const box tile = box_of_size(size);
    double bytes = 0;
    for (int k = 0; k < self->whole->input_count; k++) {
        const box needed = graph_input_box(&self->graph, k, &tile, ANYWHERE);
        bytes += touched_bytes(&self->whole->in[k].part.samples, &needed);
    }
    for (int k = 0; k < self->whole->result_count; k++)
        bytes += touched_bytes(&self->whole->out[k].part.samples, &tile);
    return bytes;
}

static job job_for_tile(tiled_job *self, const box *tile, placing how) {
    job part = *self->whole;
    for (int k = 0; k < part.input_count; k++) {
        const box needed = graph_input_box(&self->graph, k, tile, how);
        part.in[k].part = how == ANYWHERE ? window_over(&part.in[k].part.samples, &needed)
                                          : window_crop(&part.in[k].part, &needed);
    }
    for (int k = 0; k < part.result_count; k++)
        part.out[k].part = window_crop(&part.out[k].part, tile);
    return part;
}

static conv_status run_tiles(deconvolution *call, execution *run, tiled_job *self,
                             conv_error *error) {
    stage stages[1];
    TRY(job_graph(run->plan, self->whole, &self->graph, stages, error));
    TRY(graph_allocate_boxes(&self->graph));
    tile_cost cost = {.of = bytes_of_job, .user = self};
    graph_halo(&self->graph, cost.halo);
    const tiling tiles = cut_tiles(call, &self->whole->out->part.samples, &cost);
    const box largest = box_of_size(tiles.size);
    job part = tiling_count(&tiles) > 1 ? job_for_tile(self, &largest, ANYWHERE) : *self->whole;
    execution_expect(run, (double)array_samples(&self->whole->out->part.samples));
    TRY(execution_choose(run, &part, error));
    for (int64_t index = 0; index < tiling_count(&tiles); index++) {
        const box tile = tiling_at(&tiles, index);
        part = job_for_tile(self, &tile, AT_ITS_PLACE);
        TRY(execution_run(run, &part, error));
        TRY(tell_progress(call, 0, NAN, error));
    }
    return CONV_OK;
}

conv_status step_run(deconvolution *call, conv_plan *plan, const job *whole, bool is_mapped,
                     conv_report *report, conv_error *error) {
    conv_report own;
    execution run;
    execution_init(&run, plan, &own);
    own = *report;
    tiled_job tiled = {.whole = whole};
    conv_status status = is_mapped
                             ? execution_end(&run, run_tiles(call, &run, &tiled, error), error)
                             : execute(&run, whole, error);
    graph_release(&tiled.graph);
    *report = own;
    return status;
}

/* Any host array may be mapped from a file: the caller's are, in the command. */
conv_status step_run_graph(deconvolution *call, graph_builder *build, const void *subject,
                           const job *whole, conv_error *error) {
    const conv_plan_options options = conv_plan_defaults();
    conv_report report = {0};
    conv_plan *plan;
    conv_status status = plan_create_graph(call->context, build, subject, &options, &plan, error);
    if (status == CONV_OK)
        status = step_run(call, plan, whole, !whole->out->part.samples.resident, &report, error);
    conv_plan_destroy(plan);
    call->report->clamped += report.clamped;
    return status;
}

static double bytes_of_array(void *view, const int64_t size[AXES]) {
    const box tile = box_of_size(size);
    return touched_bytes(view, &tile);
}

conv_status step_copy(deconvolution *call, device_handle *handle, const array *from,
                      const array *to, conv_error *error) {
    array host = from->resident ? *to : *from;
    const tiling tiles = cut_tiles(call, &host, &(tile_cost){.of = bytes_of_array, .user = &host});
    for (int64_t index = 0; index < tiling_count(&tiles); index++) {
        const box tile = tiling_at(&tiles, index);
        const window source = window_crop(&(window){.samples = *from}, &tile);
        const window target = window_crop(&(window){.samples = *to}, &tile);
        TRY(session_copy(handle->backend, handle->device, &source.samples, &target.samples, error));
        TRY(tell_progress(call, 0, NAN, error));
    }
    return CONV_OK;
}

conv_status step_fetch(deconvolution *call, graph_builder *build, const void *subject, job whole,
                       const int64_t size[FILTER_AXES], array *results, int count,
                       conv_error *error) {
    const own_memory *memory = whole.holder->backend->memory;
    const array shape = {.type = call->real,
                         .size = {size[AXIS_X], size[AXIS_Y], size[AXIS_Z], 1, 1}};
    conv_status status = CONV_OK;
    for (int k = 0; k < count; k++)
        results[k] = shape;
    for (int k = 0; k < count && status == CONV_OK; k++) {
        status = array_allocate(&results[k], error);
        array target = results[k];
        target.resident = memory != NULL;
        if (memory && status == CONV_OK)
            status = memory->allocate(whole.holder->device, workspace_shape(&target, false),
                                      &target.base, error);
        if (status == CONV_OK)
            job_write(&whole, &target);
    }
    if (status == CONV_OK)
        status = step_run_graph(call, build, subject, &whole, error);
    for (int k = 0; memory && k < whole.result_count; k++) {
        if (status == CONV_OK)
            status = step_copy(call, whole.holder, &whole.out[k].part.samples, &results[k], error);
        memory->free(whole.holder->device, whole.out[k].part.samples.base);
    }
    return status;
}

/* ---- For builders ---- */

node_id step_input(graph *graph, node_id input) {
    node samples = convert_node(graph, input, 0, 1);
    return graph_add(graph, &samples);
}

void step_give(graph *graph, const job *job, int index, node_id value) {
    const job_array *target = &job->out[index];
    node_id result = graph_encode(graph, value, NO_NODE, NO_NODE, &target->encoding,
                                  target->encoding.has_nodata);
    memcpy(graph->nodes[result].extent, target->extent, sizeof target->extent);
    graph->nodes[result].extent[AXIS_ITEM] = target->part.samples.items;
    graph_set_result(graph, result, index);
}

static node_id padded(graph *graph, node_id input, double nodata,
                      const int64_t extent[FILTER_AXES]) {
    node samples = convert_node(graph, input, 0, 1);
    samples.convert.nodata = nodata;
    if (memcmp(samples.extent, extent, FILTER_AXES * sizeof *extent) != 0) {
        memcpy(samples.extent, extent, FILTER_AXES * sizeof *extent);
        samples.footprint.has_border = true;
        samples.footprint.border = CONV_BORDER_CONSTANT;
        samples.convert.outside = NAN;
    }
    return graph_add(graph, &samples);
}

node_id step_samples(graph *graph, const job *job, const node_id *inputs,
                     const int64_t extent[FILTER_AXES]) {
    node_id value = padded(graph, inputs[0], job->in->encoding.nodata, extent);
    /* Adding v * 0 leaves a finite v as it is, and makes an infinite one NaN. */
    if (type_is_float(job->in->encoding.type))
        value = graph_arithmetic(graph, OP_SCALE, value, graph_constant(graph, 0), value);
    if (job->input_count == 1)
        return value;
    return graph_arithmetic(graph, OP_SELECT, padded(graph, inputs[1], NAN, extent), value,
                            graph_constant(graph, NAN));
}

node_id step_scale(graph *graph, node_id value, int exponent) {
    const int most = (graph->real == CONV_F64 ? DBL_MAX_EXP : FLT_MAX_EXP) - 2;
    for (int part; exponent != 0; exponent -= part) {
        part = (int)max64(min64(exponent, most), -most);
        value = step_apply_number(graph, OP_MULTIPLY, value, ldexp(1, part));
    }
    return value;
}
