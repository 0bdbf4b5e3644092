#include "launch.h"

#include "../check.h"
#include "../random.h"
#include "base/error.h"
#include "engine/session.h"

typedef struct launch_request {
    const backend *owner;
    const kernel *kernel;
    const trial_band *filled;
    int queue;
    void *buffer; /* for the input; or NULL, to put it in the workspace after the output */
    void *pinned; /* for an output that is written in place; or NULL */
} launch_request;

static array bytes_at(void *base, int64_t offset, int64_t count, bool resident) {
    array row = {base, offset, resident, CONV_U8, .size = {count, 1, 1, 1, 1}};
    array_pack(&row, 1);
    return row;
}

static array moved_to(array view, const array *block) {
    view.base = block->base;
    view.offset += block->offset;
    view.resident = true;
    return view;
}

static conv_status launch_on_host(session *session, void *argument, conv_error *error) {
    const launch_request *job = argument;
    return job->owner->launch(session, job->kernel, &job->filled->operands, error);
}

static conv_status launch_on_device(session *session, void *argument, conv_error *error) {
    const launch_request *job = argument;
    const own_memory *memory = job->owner->memory;
    const guarded *in = &job->filled->in, *out = &job->filled->out;
    session->queue = job->queue;
    void *space = session->workspace[session->queue];
    array near_in = bytes_at(in->view.base, 0, in->bytes, false);
    array near_out = bytes_at(out->view.base, 0, out->bytes, false);
    array far_in = job->buffer ? bytes_at(job->buffer, 0, in->bytes, true)
                               : bytes_at(space, out->bytes, in->bytes, true);
    array far_out = bytes_at(job->pinned ? job->pinned : space, 0, out->bytes, true);
    operands operands = job->filled->operands;
    operands.in = moved_to(operands.in, &far_in);
    operands.out = moved_to(operands.out, &far_out);

    TRY(memory->upload(session, &near_in, &far_in, error));
    if (!job->pinned)
        TRY(memory->upload(session, &near_out, &far_out, error));
    TRY(job->owner->launch(session, job->kernel, &operands, error));
    TRY(memory->wait(session, error));
    TRY(memory->download(session, &far_in, &near_in, error));
    return job->pinned ? CONV_OK : memory->download(session, &far_out, &near_out, error);
}

/* A pinned copy of the output's block, if the back end would have a kernel write there. */
static void *pin_output(const bench *place, const guarded *out) {
    const own_memory *memory = place->owner->memory;
    array view = out->view;
    CHECK_OK(memory->pin(place->device, (size_t)out->bytes, &view.base, &error));
    if (memory->writes_in_place(place->device, &view))
        return memcpy(view.base, out->view.base, (size_t)out->bytes);
    memory->unpin(place->device, view.base);
    return NULL;
}

static conv_status hold_device(const bench *place, session *session, launch_request job,
                               uint64_t *random, conv_error *failure) {
    const own_memory *memory = place->owner->memory;
    const guarded *in = &job.filled->in, *out = &job.filled->out;
    session->queue_count = random_int(random, 1, MOST_QUEUES);
    session->workspace_bytes = out->bytes + in->bytes;
    job.queue = random_int(random, 0, session->queue_count - 1);
    if (one_in(random, 3))
        CHECK_OK(memory->allocate(place->device, in->bytes, &job.buffer, &error));
    if (one_in(random, 4) && memory->writes_in_place)
        job.pinned = pin_output(place, out);
    conv_status status = session_hold(session, place->owner, launch_on_device, &job, failure);
    if (job.buffer)
        memory->free(place->device, job.buffer);
    if (job.pinned) {
        memcpy(out->view.base, job.pinned, (size_t)out->bytes);
        memory->unpin(place->device, job.pinned);
    }
    return status;
}

conv_status launch_band(const bench *place, const kernel *kernel, const trial_band *filled,
                        uint64_t *random, int64_t *clamped, conv_error *error) {
    size_t bytes = (size_t)filled->in.bytes;
    void *original = malloc(bytes);
    CHECK(original);
    memcpy(original, filled->in.view.base, bytes);
    session session = {
        .device = place->device, .may_clamp = kernel->problem->may_clamp, .queue_count = 1};
    launch_request job = {.owner = place->owner, .kernel = kernel, .filled = filled};
    uint64_t own_random = random_bits(random); /* so that every back end meets the same bands */
    conv_status status = place->owner->memory
                             ? hold_device(place, &session, job, &own_random, error)
                             : session_hold(&session, place->owner, launch_on_host, &job, error);
    *clamped = session.clamped;
    if (status == CONV_OK && memcmp(original, filled->in.view.base, bytes) != 0)
        status = FAIL(error, CONV_ERROR_MISMATCH, "it changed the input");
    free(original);
    return status;
}
