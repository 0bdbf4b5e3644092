#include "engine/rim.h"

#include "base/error.h"

/* A sample of the rim costs about so many of the rest, and its launches as much as so many more. */
#define RIM_COST 3.0
#define LAUNCHES_COST 3e6

static bool repays(const conv_plan *plan, const box *whole) {
    double inner_share = 1;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        inner_share *= fmax(1 - 2 * (double)plan->rim[axis] / (double)whole->along[axis].count, 0);
    return (double)box_samples(whole) * (1 - RIM_COST * (1 - inner_share)) > LAUNCHES_COST;
}

static conv_status run_part(execution *call, const job *whole, const box *part, conv_error *error) {
    job cropped;
    job_copy(&cropped, whole);
    for (int k = 0; k < cropped.result_count; k++)
        cropped.out[k].part = window_crop(&whole->out[k].part, part);
    TRY(execution_choose(call, &cropped, error));
    return execution_run(call, &cropped, error);
}

conv_status execution_run_with_rim(execution *call, const job *job, conv_error *error) {
    conv_plan *plan = call->plan;
    box inner = box_of(&job->out->part);
    const bool has_rim = plan->borderless && repays(plan, &inner);
    call->plan = has_rim ? plan->borderless : plan;
    conv_status status = execution_choose(call, job, error);
    if (status == CONV_OK)
        status = execution_run(call, job, error);
    call->plan = plan;
    TRY(status);
    for (int axis = AXIS_Z; has_rim && axis >= AXIS_X; axis--) {
        const span along = inner.along[axis];
        const int64_t width = plan->rim[axis];
        for (int side = 0; side < 2 && width > 0; side++) {
            inner.along[axis] = (span){side ? span_end(along) - width : along.first, width};
            TRY(run_part(call, job, &inner, error));
        }
        inner.along[axis] = (span){along.first + width, along.count - 2 * width};
    }
    return CONV_OK;
}
