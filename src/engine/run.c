/* Running a plan on conv_arrays in memory. */
#include <stdlib.h>

#include "base/error.h"
#include "engine/arguments.h"
#include "engine/execute.h"

static conv_status run_from_copy(execution *call, job *job, conv_error *error) {
    array *copy = &job->in->part.samples;
    const array original = *copy;
    if (array_bytes(copy) > job->memory / 2)
        return FAIL(error, CONV_ERROR_MEMORY,
                    "the images overlap, and the memory cap leaves no room to copy the input");
    job->memory -= array_bytes(copy);
    TRY(array_allocate(copy, error));
    array_copy(call->plan->context->pool, &original, copy);
    conv_status status = execute(call, job, error);
    free(copy->base);
    return status;
}

conv_status conv_run_array(conv_plan *plan, const conv_array *in, const conv_array *out,
                           conv_report *report, conv_error *error) {
    execution call;
    execution_init(&call, plan, report);
    job job;
    TRY(job_from_arrays(plan, in, out, true, &job, error));
    return job_overlaps(&job) ? run_from_copy(&call, &job, error) : execute(&call, &job, error);
}

conv_status conv_run_array_on_stream(conv_plan *plan, const conv_array *in, const conv_array *out,
                                     void *stream, conv_error *error) {
    job job;
    TRY(job_from_arrays(plan, in, out, true, &job, error));
    if (!job.holder)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a stream takes only images in CUDA memory");
    execution call;
    execution_init(&call, plan, NULL);
    call.on_stream = true;
    call.stream = stream;
    return execute(&call, &job, error);
}
