#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_format(conv_error *error, const char *format, ...) {
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
}

void error_prefix(conv_error *error, const char *format, ...) {
    if (!error)
        return;
    conv_error cause = *error;
    conv_error prefix;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(prefix.message, sizeof prefix.message, format, arguments);
    va_end(arguments);
    /* A very long prefix, such as a path, must not push the cause out. */
    error_format(error, "%.*s: %s", (int)sizeof prefix.message / 2, prefix.message, cause.message);
}
