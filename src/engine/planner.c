#include "engine/planner.h"

#include "base/error.h"
#include "base/numbers.h"
#include "engine/race.h"
#include "os/fork.h"

/* Less work than this ahead repays no setup at all. */
#define LEAST_REVIEWED_MS 2.0

/* A first run waits so long for its fastest kernels, which is enough for most. A setup under the
 * second time builds nothing. */
#define PATIENCE_MS 500.0
#define LEAST_BUILD_MS 50.0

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

/* Prepares a schedule, or else replaces it. Each round does without one more kernel or GPU. */
static conv_status prepare_or_replace(schedule **made, conv_error *error) {
    conv_plan *plan = (*made)->plan;
    job job;
    job_copy(&job, &(*made)->shape);
    const int64_t runs = (*made)->assumed_runs;
    for (;;) {
        int failures = kernel_count_failures(plan);
        conv_status status = schedule_prepare(*made, error);
        if (status == CONV_OK)
            return CONV_OK;
        device_handle *handle = (*made)->handle;
        schedule_destroy(*made);
        bool lacks_host_memory = status == CONV_ERROR_MEMORY && !handle->backend->memory;
        bool has_other_kernels = kernel_count_failures(plan) > failures && !lacks_host_memory;
        if (!has_other_kernels && (job.holder || !device_fall_back(plan->context, handle, status)))
            return status;
        TRY(create_cheapest(plan, &job, runs, made, error));
    }
}

static conv_status make_schedule(conv_plan *plan, const job *job, int64_t runs, schedule **made,
                                 conv_error *error) {
    TRY(create_cheapest(plan, job, runs, made, error));
    return prepare_or_replace(made, error);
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

/* Under the global lock. The job's schedule, with one more user; or NULL. */
static schedule *take_schedule(conv_plan *plan, const job *job) {
    schedule *found = unlink_schedule(plan, job, false);
    if (found) {
        found->users++;
        found->next = plan->schedules;
        plan->schedules = found;
    }
    return found;
}

/* ---- Reviews ---- */

/* A plan that has run n times is taken to run n times more, so a loop reaches a GPU and its
 * fastest kernel in the end even with no hint. */
static void review(void *argument) {
    schedule *old = argument, *made;
    conv_plan *plan = old->plan;
    global_lock();
    int64_t runs = old->reviewed_at = plan->runs;
    global_unlock();
    race_rivals(old, runs);
    if (make_schedule(plan, &old->shape, max64(runs, plan->options.expected_runs - runs), &made,
                      NULL) == CONV_OK) {
        made->reviewed_at = runs;
        remember(made, 1);
    }
    planner_return(old);
}

/* Under the global lock. */
static bool is_due_for_review(const schedule *found, int64_t runs, bool is_auto) {
    bool can_change = !found->handle->backend->repeats_bits || is_auto;
    bool has_outrun =
        runs >= 2 * found->assumed_runs && (double)runs * found->run_ms > LEAST_REVIEWED_MS;
    return can_change && runs >= 2 * found->reviewed_at &&
           (has_outrun || race_is_worth_a_look(found, runs));
}

/* ---- The first run of a shape ---- */

/* A back end decides for itself whether to build a pointwise program. */
static bool may_build(const schedule *priced) {
    bool has_program = false;
    EACH_NODE (id, &priced->lowered)
        has_program |= priced->lowered.nodes[id].program != NULL;
    return priced->price.setup_ms > LEAST_BUILD_MS ||
           (has_program && (double)priced->assumed_runs * priced->run_ms > LEAST_BUILD_MS);
}

/* Whether the run should rather use general kernels than wait long for a build. */
static bool would_wait_for_build(const schedule *priced) {
    const conv_plan *plan = priced->plan;
    return priced->handle->backend->memory && priced->assumed_runs > 1 && !plan->is_timed &&
           !plan->only_variant && plan->options.expected_runs < INT32_MAX && may_build(priced);
}

static void prepare_in_background(void *argument) {
    schedule *made = argument;
    if (prepare_or_replace(&made, NULL) == CONV_OK)
        remember(made, 1);
}

static schedule *take_prepared(conv_plan *plan, const job *job) {
    global_lock();
    schedule *found = take_schedule(plan, job);
    global_unlock();
    return found;
}

/* Hands the schedule to the plan's thread, and waits a while for it. Failing that it gives a
 * schedule for one run, which serves until the build replaces it; or if the thread was busy, until
 * a review does. */
static conv_status start_while_building(schedule *wanted, const job *job, schedule **made,
                                        conv_error *error) {
    conv_plan *plan = wanted->plan;
    if (background_task_start(&plan->review, prepare_in_background, wanted))
        background_task_wait_for(&plan->review, PATIENCE_MS);
    else
        schedule_destroy(wanted);
    if ((*made = take_prepared(plan, job)))
        return CONV_OK;
    schedule *stand_in;
    TRY(create_cheapest(plan, job, 1, &stand_in, error));
    if (stand_in->price.setup_ms > PATIENCE_MS / 2) /* so it would gain nothing */
        background_task_wait(&plan->review);
    if ((*made = take_prepared(plan, job))) {
        schedule_destroy(stand_in);
        return CONV_OK;
    }
    TRY(prepare_or_replace(&stand_in, error));
    remember(*made = stand_in, 2);
    return CONV_OK;
}

static conv_status make_first(conv_plan *plan, const job *job, int64_t runs, schedule **made,
                              conv_error *error) {
    TRY(create_cheapest(plan, job, runs, made, error));
    if (would_wait_for_build(*made))
        return start_while_building(*made, job, made, error);
    TRY(prepare_or_replace(made, error));
    remember(*made, 2);
    return CONV_OK;
}

conv_status planner_acquire(conv_plan *plan, const job *job, schedule **acquired,
                            conv_error *error) {
    bool is_auto = !plan->context->named && !job->holder;
    global_lock();
    int64_t runs = plan->runs++;
    schedule *found = take_schedule(plan, job);
    bool is_due = found && is_due_for_review(found, runs, is_auto);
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
    *acquired = found;
    if (found)
        return CONV_OK;
    TRY(make_first(plan, job, max64(plan->options.expected_runs - runs, 1), &found, error));
    *acquired = found;
    return plan->options.log ? schedule_log(found, error) : CONV_OK;
}

void planner_release(conv_plan *plan) {
    for (schedule *entry; (entry = plan->schedules); schedule_destroy(entry))
        plan->schedules = entry->next;
}
