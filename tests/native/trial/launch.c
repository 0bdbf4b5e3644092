#include "launch.h"

#include "../check.h"
#include "../random.h"
#include "base/error.h"
#include "engine/session.h"

typedef struct launch_request {
    const backend *backend;
    const kernel *kernel;
    const filled_operands *filled;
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
    const launch_request *request = argument;
    return request->backend->launch(session, request->kernel, &request->filled->operands, error);
}

static conv_status launch_on_device(session *session, void *argument, conv_error *error) {
    const launch_request *request = argument;
    const own_memory *memory = request->backend->memory;
    const guarded *in = &request->filled->in, *out = &request->filled->out;
    session->queue = request->queue;
    void *space = session->workspace[session->queue];
    array host_in = bytes_at(in->view.base, 0, in->bytes, false);
    array host_out = bytes_at(out->view.base, 0, out->bytes, false);
    array device_in = request->buffer ? bytes_at(request->buffer, 0, in->bytes, true)
                                      : bytes_at(space, out->bytes, in->bytes, true);
    array device_out = bytes_at(request->pinned ? request->pinned : space, 0, out->bytes, true);
    operands operands = request->filled->operands;
    operands.in = moved_to(operands.in, &device_in);
    operands.out = moved_to(operands.out, &device_out);

    TRY(memory->upload(session, &host_in, &device_in, error));
    if (!request->pinned)
        TRY(memory->upload(session, &host_out, &device_out, error));
    TRY(request->backend->launch(session, request->kernel, &operands, error));
    TRY(memory->wait(session, error));
    TRY(memory->download(session, &device_in, &host_in, error));
    return request->pinned ? CONV_OK : memory->download(session, &device_out, &host_out, error);
}

/* A pinned copy of the output's block, if the back end would have a kernel write there. */
static void *pin_output(const test_device *target, const guarded *out) {
    const own_memory *memory = target->backend->memory;
    array view = out->view;
    CHECK_OK(memory->pin(target->device, (size_t)out->bytes, &view.base, &error));
    if (memory->writes_in_place(target->device, &view))
        return memcpy(view.base, out->view.base, (size_t)out->bytes);
    memory->unpin(target->device, view.base);
    return NULL;
}

static conv_status launch_in_session(const test_device *target, session *session,
                                     launch_request request, uint64_t *random,
                                     conv_error *failure) {
    const own_memory *memory = target->backend->memory;
    const guarded *in = &request.filled->in, *out = &request.filled->out;
    session->queue_count = random_int(random, 1, MOST_QUEUES);
    session->workspace_bytes = out->bytes + in->bytes;
    request.queue = random_int(random, 0, session->queue_count - 1);
    if (one_in(random, 3))
        CHECK_OK(memory->allocate(target->device, in->bytes, &request.buffer, &error));
    if (one_in(random, 4) && memory->writes_in_place)
        request.pinned = pin_output(target, out);
    conv_status status =
        session_hold(session, target->backend, launch_on_device, &request, failure);
    if (request.buffer)
        memory->free(target->device, request.buffer);
    if (request.pinned) {
        memcpy(out->view.base, request.pinned, (size_t)out->bytes);
        memory->unpin(target->device, request.pinned);
    }
    return status;
}

conv_status launch_kernel(const test_device *target, const kernel *kernel,
                          const filled_operands *filled, uint64_t *random, int64_t *clamped,
                          conv_error *error) {
    size_t bytes = (size_t)filled->in.bytes;
    void *original = malloc(bytes);
    CHECK(original);
    memcpy(original, filled->in.view.base, bytes);
    session session = {
        .device = target->device, .may_clamp = kernel->problem->may_clamp, .queue_count = 1};
    launch_request request = {.backend = target->backend, .kernel = kernel, .filled = filled};
    uint64_t launch_random =
        random_bits(random); /* so that every back end meets the same operands */
    conv_status status =
        target->backend->memory
            ? launch_in_session(target, &session, request, &launch_random, error)
            : session_hold(&session, target->backend, launch_on_host, &request, error);
    *clamped = session.clamped;
    if (status == CONV_OK && memcmp(original, filled->in.view.base, bytes) != 0)
        status = FAIL(error, CONV_ERROR_MISMATCH, "it changed the input");
    free(original);
    return status;
}
