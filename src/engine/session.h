/* Holding a back end's session, and moving arrays in it. */
#ifndef CONV_ENGINE_SESSION_H
#define CONV_ENGINE_SESSION_H

#include "core/backend.h"

/* Between a host array and its stand-in from workspace_take(). */
conv_status session_upload(session *session, const backend *owner, const array *from,
                           const array *to, conv_error *error);
conv_status session_download(session *session, const backend *owner, const array *from,
                             const array *to, conv_error *error);

/* Does `work` between a back end's begin() and end(). */
typedef conv_status session_fn(session *session, void *argument, conv_error *error);
conv_status session_hold(session *session, const backend *owner, session_fn *work, void *argument,
                         conv_error *error);

#endif
