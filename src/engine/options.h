/* Taking an options struct from a caller built against any version of conv.h. */
#ifndef CONV_ENGINE_OPTIONS_H
#define CONV_ENGINE_OPTIONS_H

#include "base/error.h"

/* Overwrites the defaults in `own` with as much as the caller has. `given` may be NULL. */
static inline conv_status options_take(void *own, size_t own_size, const void *given,
                                       conv_error *error) {
    if (!given)
        return CONV_OK;
    size_t size = *(const size_t *)given;
    if (size <= sizeof size)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the options have no size; start from conv_context_defaults() or "
                    "conv_plan_defaults()");
    if (size > own_size)
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "the options come from a later conv.h than this library, version " CONV_VERSION);
    memcpy(own, given, size);
    return CONV_OK;
}

/* The reverse: gives the caller as much of the defaults as its struct holds. */
static inline void options_give(const void *defaults, size_t own_size, void *options, size_t size) {
    memset(options, 0, size);
    memcpy(options, defaults, size < own_size ? size : own_size);
    memcpy(options, &size, sizeof size);
}

#endif
