#include "engine/planner.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "os/fork.h"

/* A GPU's speed is unknown until its driver has started, so the gain in sight must be clear. */
#define START_MARGIN 1.25

/* Less work than this ahead repays no setup at all. */
#define LEAST_REVIEWED_MS 2.0

enum { MOST_SCHEDULES = 64 };

static double total_ms(const schedule *draft) {
    return draft->setup_ms + (double)draft->horizon * draft->run_ms;
}

static bool is_worth_opening(const backend *owner, const job *work, const schedule *best) {
    const array *in = &work->in.samples, *out = &work->out.samples;
    int64_t bytes =
        array_samples(in) * type_size(in->type) + array_samples(out) * type_size(out->type);
    double transfers = (double)best->horizon * (double)max64(work->repeats, 1);
    return total_ms(best) >
           START_MARGIN * (owner->memory->start_ms + transfers * owner->memory->transfer_ms(bytes));
}

/* The CPU, or the first GPU that is open or worth opening, and can serve. */
static conv_status draft_anywhere(conv_plan *plan, const job *work, int64_t runs, schedule **best,
                                  conv_error *error) {
    conv_context *context = plan->context;
    site *place;
    *best = NULL;
    TRY(context_open(context, CPU_BACKEND, DEFAULT_DEVICE, &place, error));
    conv_status status = schedule_draft(plan, work, place, runs, best, error);
    if (status != CONV_OK && status != CONV_ERROR_UNSUPPORTED)
        return status;
    if (!*best && plan->options.algorithm == CONV_ALGORITHM_TENSOR)
        error_format(error, "no back end on this machine has the tensor algorithm; try auto");
    for (int index = CUDA_BACKEND; index < BACKEND_COUNT; index++) {
        const backend *owner = backend_at(index);
        schedule *draft;
        if (!owner ||
            (*best && !context_has_tried(context, index, ANY_GPU) &&
             !is_worth_opening(owner, work, *best)) ||
            context_open(context, index, ANY_GPU, &place, NULL) != CONV_OK || place->is_shunned ||
            schedule_draft(plan, work, place, runs, &draft, index == CUDA_BACKEND ? error : NULL) !=
                CONV_OK)
            continue;
        bool wins = !*best || total_ms(draft) < total_ms(*best);
        free(wins ? *best : draft);
        *best = wins ? draft : *best;
        break;
    }
    return *best ? CONV_OK : CONV_ERROR_UNSUPPORTED;
}

static int failed_slots(conv_plan *plan) {
    int count = 0;
    global_lock();
    for (const slot *entry = plan->slots; entry; entry = entry->next)
        count += slot_has_failed(entry);
    global_unlock();
    return count;
}

/* Each round does without one more kernel or GPU. */
static conv_status make_schedule(conv_plan *plan, const job *work, int64_t runs, schedule **made,
                                 conv_error *error) {
    site *given = work->holder ? work->holder : plan->context->named;
    if (given)
        TRY(site_check(given, error));
    for (;;) {
        int failures = failed_slots(plan);
        TRY(given ? schedule_draft(plan, work, given, runs, made, error)
                  : draft_anywhere(plan, work, runs, made, error));
        conv_status status = schedule_prepare(*made, error);
        if (status == CONV_OK)
            return CONV_OK;
        site *place = (*made)->place;
        free(*made);
        bool has_cpu_left = !given && place->owner->memory;
        if (failed_slots(plan) > failures && (status != CONV_ERROR_MEMORY || place->owner->memory))
            continue;
        if (!has_cpu_left)
            return status;
        place->is_shunned = true;
    }
}

static bool arrays_match(const array *a, const array *b) {
    return a->type == b->type && a->offset == b->offset &&
           memcmp(a->size, b->size, sizeof a->size) == 0 &&
           memcmp(a->strides, b->strides, sizeof a->strides) == 0;
}

static bool encodings_match(const encoding *a, const encoding *b) {
    return a->alpha == b->alpha && a->has_nodata == b->has_nodata &&
           (a->nodata == b->nodata || (isnan(a->nodata) && isnan(b->nodata)));
}

static bool jobs_match(const job *a, const job *b) {
    return arrays_match(&a->in.samples, &b->in.samples) &&
           arrays_match(&a->out.samples, &b->out.samples) &&
           encodings_match(&a->in_kind, &b->in_kind) &&
           encodings_match(&a->out_kind, &b->out_kind) &&
           memcmp(a->extent, b->extent, sizeof a->extent) == 0 && a->holder == b->holder &&
           a->memory == b->memory && a->repeats == b->repeats;
}

void planner_return(schedule *booked) {
    if (booked && --booked->users == 0)
        free(booked);
}

/* Under the global lock. Takes the job's schedule out of the list, or else the oldest of too
 * many.
 */
static schedule *unlink_schedule(conv_plan *plan, const job *work, bool makes_room) {
    schedule **link = &plan->schedules;
    for (int count = 1; *link && !jobs_match(&(*link)->shape, work); count++) {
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

conv_status planner_book(conv_plan *plan, const job *work, schedule **booked, conv_error *error) {
    bool is_auto = !plan->context->named && !work->holder;
    global_lock();
    int64_t runs = plan->runs++;
    schedule *found = unlink_schedule(plan, work, false);
    bool is_due = false;
    if (found) {
        found->users++;
        found->next = plan->schedules;
        plan->schedules = found;
        bool can_change = !found->place->owner->repeats_bits || is_auto;
        is_due = can_change && runs >= 2 * max64(found->horizon, found->reviewed_at) &&
                 (double)runs * found->run_ms > LEAST_REVIEWED_MS;
    }
    global_unlock();
    if (found && (site_is_lost(found->place) || (is_auto && found->place->is_shunned))) {
        planner_return(found);
        found = NULL;
    }
    if (!found) {
        TRY(make_schedule(plan, work, max64(plan->options.expected_runs - runs, 1), &found, error));
        remember(found, 2);
    } else if (is_due) {
        found->users++;
        if (!background_task_start(&plan->review, review, found))
            found->users--;
    }
    *booked = found;
    return CONV_OK;
}

void planner_release(conv_plan *plan) {
    for (schedule *entry; (entry = plan->schedules); free(entry))
        plan->schedules = entry->next;
}
