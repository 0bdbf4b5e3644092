#include "engine/session.h"

#include "base/error.h"
#include "engine/workspace.h"

conv_status session_upload(session *session, const backend *owner, const array *from,
                           const array *to, conv_error *error) {
    if (array_has_packed_rows(to))
        return owner->memory->upload(session, from, to, error);
    array source = planes_of(from), target = planes_of(to);
    return owner->memory->upload(session, &source, &target, error);
}

conv_status session_download(session *session, const backend *owner, const array *from,
                             const array *to, conv_error *error) {
    if (array_has_packed_rows(from))
        return owner->memory->download(session, from, to, error);
    array source = planes_of(from), target = planes_of(to);
    return owner->memory->download(session, &source, &target, error);
}

conv_status session_hold(session *session, const backend *owner, session_fn *work, void *argument,
                         conv_error *error) {
    TRY(owner->begin(session, error));
    conv_status status = work(session, argument, error);
    conv_status ended = owner->end(session, status == CONV_OK ? error : NULL);
    return status == CONV_OK ? ended : status;
}
