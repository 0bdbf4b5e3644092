/* Holding a back end's session, and moving arrays in it. */
#ifndef CONV_ENGINE_SESSION_H
#define CONV_ENGINE_SESSION_H

#include "core/backend.h"

/* Between a host array and its stand-in from workspace_shape(). */
conv_status session_upload(session *session, const backend *backend, const array *from,
                           const array *to, conv_error *error);
conv_status session_download(session *session, const backend *backend, const array *from,
                             const array *to, conv_error *error);

/* Does `work` between a back end's begin() and end(). */
typedef conv_status session_fn(session *session, void *argument, conv_error *error);
conv_status session_hold(session *session, const backend *backend, session_fn *work, void *argument,
                         conv_error *error);

/* Copies in a session of its own. One of the arrays may be resident. */
conv_status session_copy(const backend *backend, device *device, const array *from, const array *to,
                         conv_error *error);

#endif
