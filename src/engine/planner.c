#include "engine/planner.h"

#include "base/error.h"
#include "base/numbers.h"
#include "os/fork.h"

/* Less work than this ahead repays no setup at all. */
#define LEAST_REVIEWED_MS 2.0

enum { MOST_SCHEDULES = 64 };

/* The cheapest schedule among the devices that have been priced. */
typedef struct cheapest {
    conv_plan *plan;
    const job *job;
    int64_t runs;
    schedule *found;
} cheapest;

static conv_status price_on(void *user, device_handle *handle, double *ms, conv_error *error) {
    cheapest *best = user;
    schedule *made;
    TRY(schedule_create(best->plan, best->job, handle, best->runs, &made, error));
    *ms = schedule_ms(made);
    bool wins = !best->found || *ms < schedule_ms(best->found);
    schedule_destroy(wins ? best->found : made);
    best->found = wins ? made : best->found;
    return CONV_OK;
}

static conv_status create_cheapest(conv_plan *plan, const job *job, int64_t runs, schedule **made,
                                   conv_error *error) {
    cheapest best = {plan, job, runs, NULL};
    device_choice choice = {price_on, &best, job_bytes(job),
                            (double)runs * (double)max64(job->repeats, 1)};
    device_handle *handle = job->holder;
    TRY(handle ? device_check(handle, error)
               : device_choose(plan->context, &choice, &handle, error));
    *made = best.found;
    return *made ? CONV_OK : schedule_create(plan, job, handle, runs, made, error);
}

/* Each round does without one more kernel or GPU. */
static conv_status make_schedule(conv_plan *plan, const job *job, int64_t runs, schedule **made,
                                 conv_error *error) {
    for (;;) {
        int failures = kernel_count_failures(plan);
        TRY(create_cheapest(plan, job, runs, made, error));
        conv_status status = schedule_prepare(*made, error);
        if (status == CONV_OK)
            return CONV_OK;
        device_handle *handle = (*made)->handle;
        schedule_destroy(*made);
        bool lacks_host_memory = status == CONV_ERROR_MEMORY && !handle->backend->memory;
        bool has_other_kernels = kernel_count_failures(plan) > failures && !lacks_host_memory;
        if (!has_other_kernels && (job->holder || !device_fall_back(plan->context, handle, status)))
            return status;
    }
}

void planner_return(schedule *acquired) {
    if (acquired && --acquired->users == 0)
        schedule_destroy(acquired);
}

/* Under the global lock. Takes the job's schedule out of the list, or the oldest of too many. */
static schedule *unlink_schedule(conv_plan *plan, const job *job, bool makes_room) {
    schedule **link = &plan->schedules;
    for (int count = 1; *link && !jobs_match(&(*link)->shape, job); count++) {
        if (makes_room && count == MOST_SCHEDULES)
            break;
        link = &(*link)->next;
    }
    schedule *found = *link;
    if (found)
        *link = found->next;
    return found;
}

static void remember(schedule *made, int users) {
    conv_plan *plan = made->plan;
    made->users = users;
    global_lock();
    schedule *replaced = unlink_schedule(plan, &made->shape, true);
    made->next = plan->schedules;
    plan->schedules = made;
    global_unlock();
    planner_return(replaced);
}

/* A plan that has run n times is taken to run n times more, so a loop reaches a GPU and its
 * fastest kernel in the end even with no hint. */
static void review(void *argument) {
    schedule *old = argument, *made;
    global_lock();
    int64_t runs = old->reviewed_at = old->plan->runs;
    global_unlock();
    if (make_schedule(old->plan, &old->shape, runs, &made, NULL) == CONV_OK)
        remember(made, 1);
    planner_return(old);
}

conv_status planner_acquire(conv_plan *plan, const job *job, schedule **acquired,
                            conv_error *error) {
    bool is_auto = !plan->context->named && !job->holder;
    global_lock();
    int64_t runs = plan->runs++;
    schedule *found = unlink_schedule(plan, job, false);
    bool is_due = false;
    if (found) {
        found->users++;
        found->next = plan->schedules;
        plan->schedules = found;
        bool can_change = !found->handle->backend->repeats_bits || is_auto;
        is_due = can_change && runs >= 2 * max64(found->horizon, found->reviewed_at) &&
                 (double)runs * found->run_ms > LEAST_REVIEWED_MS;
    }
    global_unlock();
    if (found && (device_is_lost(found->handle) || (is_auto && found->handle->has_failed))) {
        planner_return(found);
        found = NULL;
    }
    if (found && is_due) {
        found->users++;
        if (!background_task_start(&plan->review, review, found))
            found->users--;
    }
    if (found) {
        *acquired = found;
        return CONV_OK;
    }
    TRY(make_schedule(plan, job, max64(plan->options.expected_runs - runs, 1), &found, error));
    remember(found, 2);
    *acquired = found;
    return plan->options.log ? schedule_log(found, error) : CONV_OK;
}

void planner_release(conv_plan *plan) {
    for (schedule *entry; (entry = plan->schedules); schedule_destroy(entry))
        plan->schedules = entry->next;
}
