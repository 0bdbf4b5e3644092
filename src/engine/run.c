/* Running a plan on arrays in memory. */
#include <stdlib.h>

#include "base/error.h"
#include "engine/execute.h"

static conv_status run_from_copy(execution call, job work, conv_error *error) {
    const array original = work.in.samples;
    array *copy = &work.in.samples;
    int64_t bytes = array_samples(copy) * type_size(copy->type);
    if (bytes > work.memory / 2)
        return FAIL(error, CONV_ERROR_MEMORY,
                    "the images overlap, and the memory cap leaves no room to copy the input");
    work.memory -= bytes;
    TRY(array_allocate(copy, error));
    array_copy(call.plan->context->pool, &original, copy);
    conv_status status = execute(call, &work, error);
    free(copy->base);
    return status;
}

conv_status conv_run_array(conv_plan *plan, const conv_array *in, const conv_array *out,
                           conv_report *report, conv_error *error) {
    conv_report unwanted;
    execution call = {.plan = plan, .report = report ? report : &unwanted};
    *call.report = (conv_report){0};
    job work;
    TRY(job_take(plan, in, out, true, &work, error));
    return job_overlaps(&work) ? run_from_copy(call, work, error) : execute(call, &work, error);
}

conv_status conv_run_array_on_stream(conv_plan *plan, const conv_array *in, const conv_array *out,
                                     void *stream, conv_error *error) {
    job work;
    TRY(job_take(plan, in, out, true, &work, error));
    if (!work.holder)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a stream takes only images in CUDA memory");
    conv_report unwanted = {0};
    return execute(
        (execution){.plan = plan, .on_stream = true, .stream = stream, .report = &unwanted}, &work,
        error);
}
