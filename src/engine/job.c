#include "engine/job.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/numbers.h"

job_array job_array_of(const array *whole) {
    return (job_array){{.samples = *whole},
                       {.type = whole->type, .nodata = NAN},
                       {whole->width, whole->height, whole->depth}};
}

void job_copy(job *to, const job *from) {
    memcpy(to, from, offsetof(job, in));
    memcpy(to->in, from->in, (size_t)from->input_count * sizeof *to->in);
    memcpy(to->out, from->out, (size_t)from->result_count * sizeof *to->out);
}

const job_array *job_alpha_source(const job *job) {
    for (int k = 0; k < job->input_count; k++)
        if (job->in[k].encoding.alpha != CONV_ALPHA_NONE)
            return &job->in[k];
    return job->in;
}

bool job_has_missing(const job *job) {
    for (int k = 0; k < job->input_count; k++)
        if (encoding_has_missing(&job->in[k].encoding))
            return true;
    return false;
}

void job_set_results(job *job, const job_array *together) {
    const job_array whole = *together;
    for (int k = 0; k < job->result_count; k++) {
        job_array *result = &job->out[k];
        array *samples = &result->part.samples;
        *result = whole;
        result->encoding.alpha = k == 0 ? whole.encoding.alpha : CONV_ALPHA_NONE;
        samples->channels =
            job_colours(&whole) / job->result_count + (result->encoding.alpha != CONV_ALPHA_NONE);
        samples->offset += k * samples->channel_stride;
        samples->channel_stride *= job->result_count;
    }
}

static bool has_wide_type(const job_array *arrays, int count) {
    for (int k = 0; k < count; k++)
        if (type_is_wide(arrays[k].encoding.type))
            return true;
    return false;
}

conv_type job_real(const conv_plan *plan, const job *job) {
    bool is_wide =
        has_wide_type(job->in, job->input_count) || has_wide_type(job->out, job->result_count);
    return is_wide || plan->needs_doubles ? CONV_F64 : CONV_F32;
}

/* A job that only asks for the graph may leave its results' extents at 0. */
static conv_status check_results(const job *job, const graph *graph, conv_error *error) {
    EACH_NODE (id, graph) {
        const node *made = &graph->nodes[id];
        const int64_t *given = made->result ? job->out[made->result - 1].extent : NULL;
        if (given && given[AXIS_X] > 0 && memcmp(given, made->extent, sizeof job->out->extent) != 0)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the output's size must be %" PRId64 "x%" PRId64 "x%" PRId64,
                        made->extent[AXIS_X], made->extent[AXIS_Y], made->extent[AXIS_Z]);
    }
    return CONV_OK;
}

conv_status job_graph(const conv_plan *plan, const job *job, graph *graph, stage *stages,
                      conv_error *error) {
    TRY(graph_init(graph, job_real(plan, job), error));
    node_id inputs[MOST_INPUTS];
    for (int k = 0; k < job->input_count; k++) {
        int64_t extent[AXES];
        memcpy(extent, job->in[k].part.samples.size, sizeof extent);
        memcpy(extent, job->in[k].extent, sizeof job->in[k].extent);
        inputs[k] = graph_input(graph, k, job->in[k].encoding.type, extent);
    }
    plan->build(plan, job, inputs, graph, stages);
    TRY(graph->status);
    return plan->link_count > 0 ? CONV_OK : check_results(job, graph, error);
}

static void permute(job_array *arrays, int count, const int order[FILTER_AXES]) {
    for (job_array *each = arrays; each < arrays + count; each++) {
        const int64_t *extent = each->extent;
        *each = (job_array){window_permute(&each->part, order),
                            each->encoding,
                            {extent[order[AXIS_X]], extent[order[AXIS_Y]], extent[order[AXIS_Z]]}};
    }
}

void job_permute(job *job, const int order[FILTER_AXES]) {
    permute(job->in, job->input_count, order);
    permute(job->out, job->result_count, order);
}

static bool arrays_match(const job_array *a, const job_array *b, int count) {
    for (const job_array *end = a + count; a < end; a++, b++) {
        const array *one = &a->part.samples, *other = &b->part.samples;
        const double nodata = a->encoding.nodata;
        if (one->type != other->type || one->offset != other->offset ||
            memcmp(one->size, other->size, sizeof one->size) != 0 ||
            memcmp(one->strides, other->strides, sizeof one->strides) != 0 ||
            memcmp(a->extent, b->extent, sizeof a->extent) != 0 ||
            a->encoding.alpha != b->encoding.alpha ||
            a->encoding.has_nodata != b->encoding.has_nodata ||
            (nodata != b->encoding.nodata && !(isnan(nodata) && isnan(b->encoding.nodata))))
            return false;
    }
    return true;
}

bool jobs_match(const job *a, const job *b) {
    return arrays_match(a->in, b->in, a->input_count) &&
           arrays_match(a->out, b->out, a->result_count) && a->holder == b->holder &&
           a->memory == b->memory && a->repeats == b->repeats && a->is_mean == b->is_mean;
}

int64_t job_bytes(const job *job) {
    int64_t bytes = 0;
    for (int k = 0; k < job->input_count; k++)
        bytes += array_bytes(&job->in[k].part.samples);
    for (int k = 0; k < job->result_count; k++)
        bytes += array_bytes(&job->out[k].part.samples);
    return bytes;
}

conv_status job_needs_memory(const conv_plan *plan, const job *job, int64_t needed,
                             conv_error *error) {
    /* A streamed run gives half of the cap to the rows that it reads and writes. */
    int64_t cap = plan->bytes + (job->repeats ? 2 : 1) * needed;
    bool is_small = cap < 4 * MIB;
    return FAIL(error, CONV_ERROR_MEMORY,
                "the memory cap is too small: this filter needs %" PRId64 " %s on this image; "
                "raise it",
                divide_up(cap, is_small ? KIB : MIB), is_small ? "KiB" : "MiB");
}
