/* A codec's library that is loaded only when its format is met, so that conv starts quickly. */
#ifndef CONV_IO_FORMATS_LATE_LIBRARY_H
#define CONV_IO_FORMATS_LATE_LIBRARY_H

#include "conv.h"
#include "os/library_names.h"

/* For a list of functions, as the members of a table and as their names. */
#define LATE_MEMBER(name) __typeof__(name) *(name);
#define LATE_NAME(name) #name,

typedef struct late_library {
    const char *file;
    const char *const *names; /* ends in NULL */
    void *table;              /* a pointer for each name */
    bool is_loaded;
} late_library;

/* Any thread may call this, any number of times. */
conv_status late_library_load(late_library *library, conv_error *error);

#endif
