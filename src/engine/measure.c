/* Timing a plan. On a device with memory of its own, work is queued several times over and timed by
 * the host's clock, which treats every API alike and hides the wait for the last launch. */
#include "base/error.h"
#include "base/numbers.h"
#include "base/timing.h"
#include "engine/arguments.h"
#include "engine/execute.h"
#include "engine/session.h"
#include "os/clock.h"

#define BURST_MS 3.0

enum { MOST_BURSTS = 200 };

typedef struct trial {
    execution call;
    const job *job;
} trial;

static conv_status time_run(void *argument, double *ms, conv_error *error) {
    trial *timed = argument;
    double start = clock_ms();
    timed->call.report->filter_ms = 0;
    timed->call.report->clamped = 0;
    TRY(execute(&timed->call, timed->job, error));
    *ms = (clock_ms() - start) / (timed->call.bursts + 1);
    if (timed->job->holder)
        timed->call.bursts = (int)fmin(ceil(BURST_MS / *ms), MOST_BURSTS);
    return CONV_OK;
}

static conv_status time_job(conv_plan *plan, const job *job, double *ms, conv_report *report,
                            conv_error *error) {
    trial timed = {.job = job};
    execution_init(&timed.call, plan, report);
    timed.call.skips_verifying = true;
    timed.call.bursts = job->holder != NULL;
    return timing_median(time_run, &timed, ms, error);
}

static conv_status move_to_device(const job *job, array *view, conv_error *error) {
    device *device = job->holder->device;
    int64_t bytes = workspace_shape(view, array_is_planar(view));
    view->base = NULL;
    view->offset = 0;
    view->resident = true;
    if (bytes > device->largest_buffer ||
        (1 + job->result_count) * bytes > min64(device->memory, job->memory))
        return FAIL(error, CONV_ERROR_MEMORY,
                    "to be timed, both images must fit on the device and under the memory cap");
    return job->holder->backend->memory->allocate(device, bytes, &view->base, error);
}

static conv_status time_on_device(conv_plan *plan, const job *host, device_handle *handle,
                                  double *ms, conv_report *report, conv_error *error) {
    job job = *host;
    job.holder = handle;
    const int count = 1 + job.result_count;
    array *views[MOST_RESULTS + 1] = {&job.in->part.samples};
    for (int k = 0; k < MOST_RESULTS; k++)
        views[k + 1] = &job.out[k].part.samples;
    conv_status status = CONV_OK;
    for (int k = 0; k < count && status == CONV_OK; k++)
        status = move_to_device(&job, views[k], error);
    if (status == CONV_OK)
        status =
            session_copy(handle->backend, handle->device, &host->in->part.samples, views[0], error);
    if (status == CONV_OK)
        status = time_job(plan, &job, ms, report, error);
    for (int k = 0; k < count; k++)
        if (views[k]->resident && views[k]->base)
            handle->backend->memory->free(handle->device, views[k]->base);
    return status;
}

static conv_status time_all(execution *call, const job *job, conv_timings *timings,
                            conv_error *error) {
    device_handle *handle = call->inside->handle;
    conv_report *report = call->report, resident = {0};
    const double setup_ms = report->setup_ms;
    TRY(handle->backend->measure(handle->device, array_bytes(&job->in->part.samples), timings,
                                 error));
    if (handle->backend->memory)
        TRY(time_on_device(call->plan, job, handle, &timings->kernel_ms, &resident, error));
    TRY(time_job(call->plan, job, &timings->total_ms, report, error));
    report->setup_ms = setup_ms;
    if (handle->backend->memory) {
        /* A host image travels in tiles, for which another algorithm may win. */
        report->algorithm = resident.algorithm;
        report->kernel = resident.kernel;
    } else {
        timings->kernel_ms = timings->total_ms;
    }
    if (call->plan->options.verify == CONV_VERIFY_NONE)
        return CONV_OK;
    call->report = &resident;
    conv_status status = execution_run(call, job, error);
    call->report = report;
    return status;
}

conv_status conv_measure_array(conv_plan *plan, const conv_array *in, const conv_array *out,
                               conv_timings *timings, conv_report *report, conv_error *error) {
    execution call;
    execution_init(&call, plan, report);
    job job;
    TRY(job_from_arrays(plan, in, out, true, &job, error));
    if (!timings || job.holder || job_overlaps(&job))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "conv_measure takes two separate host images and a place for the timings");
    if (job.is_mean)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_measure takes no mean");
    *timings = (conv_timings){0};
    plan->is_timed = true;
    conv_status status = execution_choose(&call, &job, error);
    if (status == CONV_OK)
        status = time_all(&call, &job, timings, error);
    return execution_end(&call, status, error);
}
