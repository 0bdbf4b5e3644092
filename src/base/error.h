/* Filling in a conv_error. Every function here takes a NULL error. */
#ifndef CONV_BASE_ERROR_H
#define CONV_BASE_ERROR_H

#include "conv.h"

void error_format(conv_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Puts "PREFIX: " before the message that is already there. */
void error_prefix(conv_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Sets the message and yields the status. A macro, so that static analysis sees the status. */
#define FAIL(error, status, ...) (error_format(error, __VA_ARGS__), (conv_status)(status))

#define OUT_OF_MEMORY(error) FAIL(error, CONV_ERROR_MEMORY, "out of memory")

/* Returns from the calling function unless the call succeeds. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        conv_status try_status = (call);                                                           \
        if (try_status != CONV_OK)                                                                 \
            return try_status;                                                                     \
    } while (0)

#endif
