/* A job: the arrays of one run. */
#ifndef CONV_ENGINE_JOB_H
#define CONV_ENGINE_JOB_H

#include "engine/plan.h"

typedef struct job_array {
    window part; /* of the whole; an input's holds all that the results' need */
    encoding encoding;
    int64_t extent[FILTER_AXES]; /* of the whole */
} job_array;

typedef struct job {
    int input_count, result_count;
    double parameters[MOST_PARAMETERS];
    device_handle *holder; /* of resident arrays; or the device that must do the work; or NULL */
    int64_t memory;        /* for the engine and the back end */
    int64_t repeats;       /* a streamed run is this many such jobs; 0 for any other */
    /* Each result's samples are then doubles with strides of 0 along the axes of the mean, and its
     * encoding is that of the values to be added up. */
    bool is_mean;
    job_array in[MOST_INPUTS], out[MOST_RESULTS]; /* the results differ at most in their channels */
} job;

/* Only the arrays that are in use, which in a small call is much quicker than all. */
void job_copy(job *to, const job *from);

/* A whole array of plain samples. */
job_array job_array_of(const array *whole);

/* Its channels without alpha or a mask. */
static inline int64_t job_colours(const job_array *given) {
    return given->part.samples.channels - (given->encoding.alpha != CONV_ALPHA_NONE);
}

/* The first input that has alpha or a mask, or else the first. */
const job_array *job_alpha_source(const job *job);

bool job_has_missing(const job *job);

/* Makes the job's results of one array in which they lie side by side. The first has its alpha. */
void job_set_results(job *job, const job_array *together);

/* The type of the arithmetic. */
conv_type job_real(const conv_plan *plan, const job *job);

/* The plan's graph for it. `stages` has room for the plan's. Release it after a failure too. */
conv_status job_graph(const conv_plan *plan, const job *job, graph *graph, stage *stages,
                      conv_error *error);

/* Axis k of the result's arrays is their order[k]. */
void job_permute(job *job, const int order[FILTER_AXES]);

/* Whether one schedule serves both. */
bool jobs_match(const job *a, const job *b);

/* Of all of its arrays. */
int64_t job_bytes(const job *job);

/* The error for a memory cap under which a job would have had to get `needed` bytes. */
conv_status job_needs_memory(const conv_plan *plan, const job *job, int64_t needed,
                             conv_error *error);

#endif
