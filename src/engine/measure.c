/* Timing a plan. On a device with memory of its own, work is queued several times over and timed by
 * the host's clock, which treats every API alike and hides the wait for the last launch. */
#include "base/error.h"
#include "base/timing.h"
#include "engine/execute.h"
#include "engine/session.h"
#include "os/clock.h"

#define BURST_MS 3.0

enum { MOST_BURSTS = 200 };

typedef struct trial {
    execution call;
    const job *work;
} trial;

static conv_status time_run(void *argument, double *ms, conv_error *error) {
    trial *timed = argument;
    double start = clock_ms();
    timed->call.report->filter_ms = 0;
    timed->call.report->clamped = 0;
    TRY(execute(timed->call, timed->work, error));
    *ms = (clock_ms() - start) / (timed->call.bursts + 1);
    if (timed->work->holder)
        timed->call.bursts = (int)fmin(ceil(BURST_MS / *ms), MOST_BURSTS);
    return CONV_OK;
}

typedef struct delivery {
    const backend *owner;
    const array *from, *to;
} delivery;

static conv_status deliver(session *session, void *argument, conv_error *error) {
    const delivery *load = argument;
    return session_upload(session, load->owner, load->from, load->to, error);
}

static conv_status place_on_device(const job *work, array *view, conv_error *error) {
    workspace space = {.resident = true};
    const device *device = work->holder->device;
    *view = workspace_take(&space, *view, is_planar(view));
    if (space.peak > device->largest_buffer || 2 * space.peak > fmin(device->memory, work->memory))
        return FAIL(error, CONV_ERROR_MEMORY,
                    "to be timed, both images must fit on the device and under the memory cap");
    return work->holder->owner->memory->allocate(work->holder->device, space.peak, &view->base,
                                                 error);
}

static conv_status time_resident(conv_plan *plan, const job *host, job *work, double *ms,
                                 conv_report *report, conv_error *error) {
    TRY(place_on_device(work, &work->in.samples, error));
    TRY(place_on_device(work, &work->out.samples, error));
    delivery load = {work->holder->owner, &host->in.samples, &work->in.samples};
    TRY(session_hold(&(session){.device = work->holder->device, .queue_count = 1}, load.owner,
                     deliver, &load, error));
    trial timed = {{.plan = plan, .skips_verifying = true, .bursts = 1, .report = report}, work};
    return timing_median(time_run, &timed, ms, error);
}

static conv_status time_on_device(conv_plan *plan, const job *host, site *place, double *ms,
                                  conv_report *report, conv_error *error) {
    job work = *host;
    work.holder = place;
    conv_status status = time_resident(plan, host, &work, ms, report, error);
    const array *views[] = {&work.in.samples, &work.out.samples};
    for (int k = 0; k < 2; k++)
        if (views[k]->resident && views[k]->base)
            place->owner->memory->free(place->device, views[k]->base);
    return status;
}

static conv_status time_all(const execution *call, const job *work, conv_timings *timings,
                            conv_error *error) {
    site *place = call->inside->place;
    const array *in = &work->in.samples;
    TRY(place->owner->measure(place->device, array_samples(in) * type_size(in->type), timings,
                              error));
    conv_report resident = {0};
    if (place->owner->memory)
        TRY(time_on_device(call->plan, work, place, &timings->kernel_ms, &resident, error));
    trial timed = {{.plan = call->plan, .skips_verifying = true, .report = call->report}, work};
    TRY(timing_median(time_run, &timed, &timings->total_ms, error));
    if (place->owner->memory) {
        /* A host image travels in pieces, for which another algorithm may win. */
        call->report->algorithm = resident.algorithm;
        call->report->kernel = resident.kernel;
    } else {
        timings->kernel_ms = timings->total_ms;
    }
    if (call->plan->options.verify == CONV_VERIFY_NONE)
        return CONV_OK;
    conv_report checked = {0};
    conv_status status = execute((execution){.plan = call->plan, .report = &checked}, work, error);
    call->report->largest_error = checked.largest_error;
    return status;
}

conv_status conv_measure_array(conv_plan *plan, const conv_array *in, const conv_array *out,
                               conv_timings *timings, conv_report *report, conv_error *error) {
    conv_report unwanted;
    execution call = {.plan = plan, .report = report ? report : &unwanted};
    *call.report = (conv_report){0};
    job work;
    TRY(job_take(plan, in, out, true, &work, error));
    if (!timings || work.holder || job_overlaps(&work))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "conv_measure takes two separate host images and a place for the timings");
    *timings = (conv_timings){0};
    conv_status status = execution_begin(&call, &work, error);
    double setup_ms = call.report->setup_ms;
    if (status == CONV_OK)
        status = time_all(&call, &work, timings, error);
    call.report->setup_ms = setup_ms;
    call.verified.largest_error = call.report->largest_error;
    return execution_end(&call, status, error);
}
