#include "engine/execute.h"

#include "base/error.h"
#include "base/numbers.h"
#include "engine/run_box.h"
#include "os/clock.h"

static conv_status check_progress(void *meter, conv_error *error) {
    return meter_advance(meter, 0, error);
}

void execution_init(execution *call, conv_plan *plan, conv_report *report) {
    memset(call, 0, offsetof(execution, meter.why));
    call->plan = plan;
    call->report = report ? report : &call->unwanted_report;
    *call->report = (conv_report){0};
}

void execution_expect(execution *call, double samples) {
    if (call->on_stream || !call->plan->options.progress)
        return;
    meter_start(&call->meter, &call->plan->options, samples);
    call->verified.watch = (watch){check_progress, &call->meter};
}

static void name_choice(const execution *call) {
    const schedule *schedule = call->inside;
    call->report->backend = schedule->handle->backend->name;
    call->report->device = schedule->handle->device->name;
    call->report->algorithm =
        algorithm_name(schedule_algorithm(schedule, 1, schedule->lowered.end - 1));
    call->report->kernel = schedule->kernel_names;
}

static conv_status replace_schedule(conv_plan *plan, const job *job, schedule **held,
                                    conv_error *error) {
    schedule *old = *held;
    *held = NULL;
    conv_status status = planner_acquire(plan, job, held, error);
    planner_return(old);
    return status;
}

conv_status execution_choose(execution *call, const job *job, conv_error *error) {
    double start = clock_ms();
    TRY(replace_schedule(call->plan, job, &call->inside, error));
    if (call->plan->outside)
        TRY(replace_schedule(call->plan->outside, job, &call->outside, error));
    name_choice(call);
    call->report->setup_ms += clock_ms() - start;
    return CONV_OK;
}

static conv_status run_somewhere(execution *call, schedule **held, const job *job, const box *part,
                                 conv_error *error) {
    for (;;) {
        conv_status status = run_box(call, *held, job, part, error);
        if (!(*held)->travels || call->meter.status != CONV_OK ||
            !device_fall_back(call->plan->context, (*held)->handle, status))
            return status;
        TRY(replace_schedule((*held)->plan, &(*held)->shape, held, error));
        name_choice(call);
    }
}

/* ---- Regions ---- */

static bool covers_row(const conv_region *region, int64_t y) {
    return region->y <= y && y < region->y + region->height;
}

/* The next row at which any region starts or ends. */
static int64_t next_edge(const conv_plan_options *options, int64_t y, int64_t end) {
    for (int64_t k = 0; k < options->region_count; k++) {
        const conv_region *region = &options->regions[k];
        int64_t edge = region->y > y ? region->y : region->y + region->height;
        end = edge > y ? min64(end, edge) : end;
    }
    return end;
}

/* Rows that all meet the same regions: from left to right, a gap and then some that overlap. */
static conv_status run_rows(execution *call, const job *job, box rows, conv_error *error) {
    const conv_plan_options *options = &call->plan->options;
    const conv_region *next = options->regions, *last = next + options->region_count;
    const int64_t y = rows.along[AXIS_Y].first, end = span_end(rows.along[AXIS_X]);
    for (int64_t x = rows.along[AXIS_X].first; x < end; x = span_end(rows.along[AXIS_X])) {
        int64_t covered = x;
        for (; next < last && (next->x <= covered || !covers_row(next, y)); next++)
            covered = covers_row(next, y) ? max64(covered, next->x + next->width) : covered;
        int64_t right = covered > x ? covered : next < last ? next->x : end;
        rows.along[AXIS_X] = (span){x, min64(right, end) - x};
        TRY(run_somewhere(call, covered > x ? &call->inside : &call->outside, job, &rows, error));
    }
    return CONV_OK;
}

conv_status execution_run(execution *call, const job *job, conv_error *error) {
    box rows = box_of(&job->out->part);
    if (!call->outside)
        return run_somewhere(call, &call->inside, job, &rows, error);
    const int64_t end = span_end(rows.along[AXIS_Y]);
    for (int64_t y = rows.along[AXIS_Y].first; y < end; y = span_end(rows.along[AXIS_Y])) {
        rows.along[AXIS_Y] = (span){y, next_edge(&call->plan->options, y, end) - y};
        TRY(run_rows(call, job, rows, error));
    }
    return CONV_OK;
}

conv_status execution_end(execution *call, conv_status status, conv_error *error) {
    planner_return(call->inside);
    planner_return(call->outside);
    call->inside = call->outside = NULL;
    call->report->largest_error = call->verified.largest_error;
    return status == CONV_OK ? verdict_status(&call->verified, error) : status;
}

conv_status execute(execution *call, const job *job, conv_error *error) {
    execution_expect(call, (double)array_samples(&job->out->part.samples));
    conv_status status = execution_choose(call, job, error);
    if (status == CONV_OK)
        status = execution_run(call, job, error);
    return execution_end(call, status, error);
}
