/* Running the jobs of a deconvolution. Each is exact however the engine cuts it, so a volume that
 * lies in a mapped file gives what it would in memory. */
#ifndef CONV_DECONVOLVE_STEPS_H
#define CONV_DECONVOLVE_STEPS_H

#include "deconvolve/deconvolution.h"

/* Tells the caller how far the call is, and gives back the memory of mapped pages. */
conv_status tell_progress(deconvolution *call, int iteration, double fit, conv_error *error);

/* A job that says only where it runs, with the memory that a job besides the convolutions gets. */
job job_on(const deconvolution *call, device_handle *holder);
void job_read(job *job, const array *input);
void job_write(job *job, const array *result);

/* With `is_mapped`, in tiles that each touch a part of the memory cap. `report` gets what the job
 * adds to it. */
conv_status step_run(deconvolution *call, conv_plan *plan, const job *whole, bool is_mapped,
                     conv_report *report, conv_error *error);

/* For a graph that runs once. Its builder finds `subject` in the plan. */
conv_status step_run_graph(deconvolution *call, graph_builder *build, const void *subject,
                           const job *whole, conv_error *error);

/* The same, into new host arrays of reals with these sides. Free their bases after a failure too.
 */
conv_status step_fetch(deconvolution *call, graph_builder *build, const void *subject, job whole,
                       const int64_t size[FILTER_AXES], array *results, int count,
                       conv_error *error);

/* Between a host array and one of its size and type on a device. */
conv_status step_copy(deconvolution *call, device_handle *handle, const array *from,
                      const array *to, conv_error *error);

/* The memory cap under which the smallest sensible tile of a convolution runs, for an estimate that
 * lies in a file. */
int64_t step_least_memory(const deconvolution *call, const array *estimate);

/* ---- For builders ---- */

static inline node_id step_apply(graph *graph, int operation, node_id a, node_id b) {
    return graph_arithmetic(graph, operation, a, b, NO_NODE);
}

static inline node_id step_apply_number(graph *graph, int operation, node_id a, double b) {
    return step_apply(graph, operation, a, graph_constant(graph, b));
}

node_id step_input(graph *graph, node_id input);
void step_give(graph *graph, const job *job, int index, node_id value);

/* The samples of a job's first input, of which a second is the mask. Those that are missing or not
 * finite are NaN, and so are those that fill `extent` beyond the input. */
node_id step_samples(graph *graph, const job *job, const node_id *inputs,
                     const int64_t extent[FILTER_AXES]);

/* Times a power of two, which may itself be out of the type's range. */
node_id step_scale(graph *graph, node_id value, int exponent);

#endif
