#include "engine/job.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/numbers.h"

job_array job_array_of(const array *whole) {
    return (job_array){{.samples = *whole},
                       {.type = whole->type, .nodata = NAN},
                       {whole->width, whole->height, whole->depth}};
}

static bool has_wide_type(const job_array *arrays, int count) {
    for (int k = 0; k < count; k++)
        if (type_is_wide(arrays[k].encoding.type))
            return true;
    return false;
}

conv_status job_graph(const conv_plan *plan, const job *job, graph *graph, stage *stages,
                      conv_error *error) {
    bool is_wide =
        has_wide_type(job->in, job->input_count) || has_wide_type(job->out, job->result_count);
    TRY(graph_init(graph, is_wide ? CONV_F64 : CONV_F32, error));
    node_id inputs[MOST_INPUTS];
    for (int k = 0; k < job->input_count; k++) {
        int64_t extent[AXES];
        memcpy(extent, job->in[k].part.samples.size, sizeof extent);
        memcpy(extent, job->in[k].extent, sizeof job->in[k].extent);
        inputs[k] = graph_input(graph, k, job->in[k].encoding.type, extent);
    }
    plan->build(plan, job, inputs, graph, stages);
    return graph->status;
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
           a->memory == b->memory && a->repeats == b->repeats;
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
