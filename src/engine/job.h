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
    job_array in[MOST_INPUTS], out[MOST_RESULTS]; /* the results differ at most in their channels */
    double parameters[MOST_PARAMETERS];
    device_handle *holder; /* of resident arrays; or the device that must do the work; or NULL */
    int64_t memory;        /* for the engine and the back end */
    int64_t repeats;       /* a streamed run is this many such jobs; 0 for any other */
} job;

/* A whole array of plain samples. */
job_array job_array_of(const array *whole);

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
