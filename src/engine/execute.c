#include "engine/execute.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "engine/session.h"
#include "os/clock.h"

/* What the sessions that work on one box share. */
typedef struct progress {
    atomic_int_fast64_t next_piece, clamped;
    _Atomic conv_status status; /* the first failure */
    conv_error *error;
} progress;

/* One session of a schedule, at work on one box of a job's output. */
typedef struct worker {
    walker base;
    execution *call;
    const schedule *booked;
    const backend *owner;
    session *session;
    job work;
    box part;
    bool copies_out;
    progress *shared;
} worker;

/* A schedule sizes the workspace for a piece in no particular place, which none should outgrow. */
static conv_status check_room(const worker *hand, conv_error *error) {
    if (hand->base.space->peak > hand->booked->workspace_bytes)
        return FAIL(error, CONV_ERROR_UNSUPPORTED,
                    "a fault in conv: a piece outgrew its workspace");
    return CONV_OK;
}

static conv_status launch(walker *self, const route_pass *pass, const problem *problem,
                          const operands *operands, conv_error *error) {
    (void)problem;
    const worker *hand = (worker *)self;
    TRY(check_room(hand, error));
    return hand->owner->launch(hand->session, &pass->chosen->kernel, operands, error);
}

static conv_status take_step(walker *self, const pointwise *work, conv_error *error) {
    const worker *hand = (worker *)self;
    TRY(check_room(hand, error));
    return hand->owner->step(hand->session, work, error);
}

static conv_status upload(void *user, const window *from, const array *to, conv_error *error) {
    const worker *hand = user;
    TRY(check_room(hand, error));
    return session_upload(hand->session, hand->owner, &from->samples, to, error);
}

static conv_verify extent_to_verify(const worker *hand) {
    return hand->call->skips_verifying ? CONV_VERIFY_NONE : hand->booked->plan->options.verify;
}

static conv_status verify(const worker *hand, int index, const window *in, const window *out,
                          conv_error *error) {
    const schedule *booked = hand->booked;
    return verify_stage(&booked->laws[index].asked, in, out, extent_to_verify(hand),
                        route_algorithm(&booked->routes[index]), booked->plan->context->pool,
                        &hand->call->verified, error);
}

/* Replaces a resident array with a copy in host memory, which `copy` then owns. */
static conv_status fetch(const worker *hand, array *view, void **copy, conv_error *error) {
    if (!view->resident)
        return CONV_OK;
    bool planar = !array_has_packed_rows(view);
    array host = planar ? planes_of(view) : *view;
    TRY(array_allocate(&host, error));
    *copy = host.base;
    host = planar ? channels_of(&host, view->channels) : host;
    conv_status status = session_download(hand->session, hand->owner, view, &host, error);
    *view = host;
    TRY(status);
    return hand->owner->memory->wait(hand->session, error);
}

/* What lies between a chain's stages lasts only as long as its piece, and resident arrays can be
 * fetched only in a session. */
static bool verifies_in_passing(const worker *hand) {
    return extent_to_verify(hand) != CONV_VERIFY_NONE &&
           (hand->booked->plan->link_count > 1 || hand->work.in.samples.resident);
}

static conv_status verify_in_passing(const worker *hand, int index, window in, window out,
                                     conv_error *error) {
    void *copies[2] = {0};
    conv_status status = fetch(hand, &in.samples, &copies[0], error);
    if (status == CONV_OK)
        status = fetch(hand, &out.samples, &copies[1], error);
    if (status == CONV_OK)
        status = verify(hand, index, &in, &out, error);
    free(copies[0]);
    free(copies[1]);
    return status;
}

static conv_status run_piece(worker *hand, box piece, conv_error *error) {
    const schedule *booked = hand->booked;
    const conv_plan *plan = booked->plan;
    workspace space = {.base = hand->session->workspace[hand->session->queue],
                       .resident = hand->owner->memory != NULL};
    hand->base = (walker){&space, booked->kernel_memory, launch, take_step};
    piece_map map;
    piece_request request = {piece, false, booked->travels, hand->copies_out};
    piece_lay_out(plan, booked->laws, &hand->work, request, &space, &map);
    if (booked->travels)
        TRY(window_gather(&hand->work.in, &map.in[0], upload, hand, error));
    for (int index = 0; index < plan->link_count; index++) {
        TRY(route_walk(&booked->routes[index], &booked->laws[index], map.in[index], map.out[index],
                       &hand->base, error));
        if (verifies_in_passing(hand))
            TRY(verify_in_passing(hand, index, map.in[index], map.out[index], error));
    }
    if (!hand->copies_out)
        return CONV_OK;
    window target = window_crop(&hand->work.out, &piece);
    return session_download(hand->session, hand->owner, &map.out[plan->link_count - 1].samples,
                            &target.samples, error);
}

/* Counting x fastest. */
static box piece_at(const worker *hand, int64_t number) {
    box piece;
    for (int axis = 0; axis < AXES; axis++) {
        span whole = hand->part.along[axis];
        int64_t size = hand->booked->piece[axis], count = divide_up(whole.count, size);
        int64_t first = number % count * size;
        piece.along[axis] = (span){whole.first + first, min64(size, whole.count - first)};
        number /= count;
    }
    return piece;
}

static conv_status run_pieces(session *session, void *argument, conv_error *error) {
    worker *hand = argument;
    hand->session = session;
    int64_t count = schedule_pieces(hand->booked, &hand->part);
    for (int64_t turn; (turn = hand->shared->next_piece++) < count * (hand->call->bursts + 1);) {
        session->queue = (int)(turn % count % session->queue_count);
        TRY(run_piece(hand, piece_at(hand, turn % count), error));
    }
    return CONV_OK;
}

static bool may_clamp(const schedule *booked) {
    const route *last = &booked->routes[booked->plan->link_count - 1];
    const route_part *part = &last->parts[0];
    return last->finishes ? !type_is_float(booked->shape.out_kind.type)
                          : part->passes[part->pass_count - 1].chosen->problem.may_clamp;
}

static void hold_session(void *argument, int number) {
    worker hand = *(const worker *)argument;
    const execution *call = hand.call;
    session session = {.device = schedule_device(hand.booked, number),
                       .on_stream = call->on_stream,
                       .stream = call->stream,
                       .may_clamp = !call->on_stream && !call->bursts && may_clamp(hand.booked),
                       .queue_count = hand.booked->queue_count,
                       .workspace_bytes = hand.booked->workspace_bytes};
    conv_error why;
    conv_status status = session_hold(&session, hand.owner, run_pieces, &hand, &why),
                none = CONV_OK;
    hand.shared->clamped += session.clamped;
    if (status != CONV_OK && atomic_compare_exchange_strong(&hand.shared->status, &none, status))
        error_format(hand.shared->error, "%s", why.message);
}

/* A verdict takes one piece at a time. */
static int session_count(const worker *hand) {
    int64_t most = verifies_in_passing(hand) ? 1 : schedule_pieces(hand->booked, &hand->part);
    return (int)min64(hand->booked->sessions, most);
}

static conv_status run_box(execution *call, const schedule *booked, const job *work, box part,
                           conv_error *error) {
    if (part.along[AXIS_X].count <= 0 || part.along[AXIS_Y].count <= 0)
        return CONV_OK;
    const conv_plan *plan = booked->plan;
    const backend *owner = booked->place->owner;
    worker hand = {.call = call, .booked = booked, .owner = owner, .work = *work, .part = part};
    hand.copies_out = booked->travels;
    if (booked->travels && owner->memory->writes_in_place &&
        array_has_packed_rows(&work->out.samples) &&
        owner->memory->writes_in_place(booked->place->device, &work->out.samples)) {
        hand.copies_out = false;
        hand.work.out.samples.resident = true;
    }
    progress shared = {.error = error};
    hand.shared = &shared;
    double start = clock_ms();
    pool_run(plan->context->pool, session_count(&hand), hold_session, &hand);
    TRY(shared.status);
    call->report->filter_ms += clock_ms() - start;
    call->report->clamped += shared.clamped;
    if (verifies_in_passing(&hand) || extent_to_verify(&hand) == CONV_VERIFY_NONE)
        return CONV_OK;
    window out = window_crop(&work->out, &part);
    for (int axis = 0; axis < FILTER_AXES; axis++)
        out.first[axis] += link_start(plan, 0, axis);
    return verify(&hand, 0, &work->in, &out, error);
}

static void name_choice(const execution *call) {
    const schedule *booked = call->inside;
    conv_algorithm algorithm = CONV_ALGORITHM_DIRECT;
    for (int index = 0; index < booked->plan->link_count; index++)
        if (route_algorithm(&booked->routes[index]) > algorithm)
            algorithm = route_algorithm(&booked->routes[index]);
    call->report->backend = booked->place->owner->name;
    call->report->device = booked->place->device->name;
    call->report->algorithm = algorithm_name(algorithm);
    call->report->kernel = booked->kernel_names;
}

/* Under `auto`, what a GPU fails to do goes to the next device. */
static conv_status run_or_move(execution *call, schedule **booked, const job *work, box part,
                               conv_error *error) {
    for (;;) {
        conv_status status = run_box(call, *booked, work, part, error);
        bool is_gpus_fault = status == CONV_ERROR_DEVICE || status == CONV_ERROR_MEMORY;
        if (!is_gpus_fault || !(*booked)->travels || call->plan->context->named)
            return status;
        schedule *failed = *booked;
        failed->place->is_shunned = true;
        TRY(planner_book(failed->plan, &failed->shape, booked, error));
        planner_return(failed);
        name_choice(call);
    }
}

static span clip(span whole, int64_t first, int64_t end) {
    first = max64(first, whole.first);
    return (span){first, min64(end, whole.first + whole.count) - first};
}

conv_status execution_run(execution *call, const job *work, conv_error *error) {
    const conv_plan_options *options = &call->plan->options;
    box whole = box_of(&work->out);
    if (!call->outside)
        return run_or_move(call, &call->inside, work, whole, error);
    const int64_t xs[] = {0, options->region_x, options->region_x + options->region_width,
                          INT64_MAX};
    const int64_t ys[] = {0, options->region_y, options->region_y + options->region_height,
                          INT64_MAX};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < (row == 1 ? 3 : 1); column++) {
            box part = whole;
            part.along[AXIS_Y] = clip(whole.along[AXIS_Y], ys[row], ys[row + 1]);
            if (row == 1)
                part.along[AXIS_X] = clip(whole.along[AXIS_X], xs[column], xs[column + 1]);
            TRY(run_or_move(call, column == 1 ? &call->inside : &call->outside, work, part, error));
        }
    return CONV_OK;
}

conv_status execution_begin(execution *call, const job *work, conv_error *error) {
    double start = clock_ms();
    TRY(planner_book(call->plan, work, &call->inside, error));
    if (call->plan->outside)
        TRY(planner_book(call->plan->outside, work, &call->outside, error));
    name_choice(call);
    call->report->setup_ms += clock_ms() - start;
    return CONV_OK;
}

conv_status execution_end(execution *call, conv_status status, conv_error *error) {
    planner_return(call->inside);
    planner_return(call->outside);
    call->report->largest_error = call->verified.largest_error;
    return status == CONV_OK ? verdict_status(&call->verified, error) : status;
}

conv_status execute(execution call, const job *work, conv_error *error) {
    conv_status status = execution_begin(&call, work, error);
    if (status == CONV_OK)
        status = execution_run(&call, work, error);
    return execution_end(&call, status, error);
}
