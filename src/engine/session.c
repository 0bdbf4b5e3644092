#include "engine/session.h"

#include "base/error.h"
#include "engine/workspace.h"

conv_status session_upload(session *run, const backend *owner, const array *from, const array *to,
                           conv_error *error) {
    if (array_has_packed_rows(to))
        return owner->memory->upload(run, from, to, error);
    array source = planes_of(from), target = planes_of(to);
    return owner->memory->upload(run, &source, &target, error);
}

conv_status session_download(session *run, const backend *owner, const array *from, const array *to,
                             conv_error *error) {
    if (array_has_packed_rows(from))
        return owner->memory->download(run, from, to, error);
    array source = planes_of(from), target = planes_of(to);
    return owner->memory->download(run, &source, &target, error);
}

conv_status session_hold(session *run, const backend *owner, session_fn *work, void *argument,
                         conv_error *error) {
    TRY(owner->begin(run, error));
    conv_status status = work(run, argument, error);
    conv_status ended = owner->end(run, status == CONV_OK ? error : NULL);
    return status == CONV_OK ? ended : status;
}
