/* How long work learns that its caller has cancelled it. */
#ifndef CONV_BASE_WATCH_H
#define CONV_BASE_WATCH_H

#include "conv.h"

/* Any thread may ask, at the cost of reading a clock. Only the thread that made the library's call
 * can be the first to learn, and a failure then stays. All zeros never stops anything. */
typedef struct watch {
    conv_status (*may_go_on)(void *user, conv_error *error);
    void *user;
} watch;

static inline conv_status watch_status(watch asked, conv_error *error) {
    return asked.may_go_on ? asked.may_go_on(asked.user, error) : CONV_OK;
}

static inline bool watch_goes_on(watch asked) {
    return watch_status(asked, NULL) == CONV_OK;
}

#endif
