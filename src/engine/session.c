#include "engine/session.h"

#include "base/error.h"

conv_status session_upload(session *session, const backend *backend, const array *from,
                           const array *to, conv_error *error) {
    if (array_has_packed_rows(to))
        return backend->memory->upload(session, from, to, error);
    array source = array_planes(from), target = array_planes(to);
    return backend->memory->upload(session, &source, &target, error);
}

conv_status session_download(session *session, const backend *backend, const array *from,
                             const array *to, conv_error *error) {
    if (array_has_packed_rows(from))
        return backend->memory->download(session, from, to, error);
    array source = array_planes(from), target = array_planes(to);
    return backend->memory->download(session, &source, &target, error);
}

conv_status session_hold(session *session, const backend *backend, session_fn *work, void *argument,
                         conv_error *error) {
    TRY(backend->begin(session, error));
    conv_status status = work(session, argument, error);
    conv_status ended = backend->end(session, status == CONV_OK ? error : NULL);
    return status == CONV_OK ? ended : status;
}

typedef struct transfer {
    const backend *backend;
    const array *from, *to;
} transfer;

static conv_status move(session *session, void *argument, conv_error *error) {
    const transfer *what = argument;
    return (what->to->resident ? session_upload : session_download)(session, what->backend,
                                                                    what->from, what->to, error);
}

conv_status session_copy(const backend *backend, device *device, const array *from, const array *to,
                         conv_error *error) {
    if (backend->memory)
        return session_hold(&(session){.device = device, .queue_count = 1}, backend, move,
                            &(transfer){backend, from, to}, error);
    array_copy(device->pool, from, to);
    return CONV_OK;
}
