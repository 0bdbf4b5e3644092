/* A context: limits, threads and the devices opened so far. */
#ifndef CONV_ENGINE_CONTEXT_H
#define CONV_ENGINE_CONTEXT_H

#include "base/once.h"
#include "engine/backends.h"

/* A device of a back end, or the failure to open it. It lasts as long as its context. */
typedef struct site {
    struct site *next;
    const backend *owner;
    int number;
    once opening;
    device *device; /* NULL after a failure */
    conv_status status;
    conv_error why;
    atomic_bool is_shunned; /* it failed in a run, so `auto` leaves it alone */
} site;

struct conv_context {
    site *named; /* NULL for `auto` */
    int named_number;
    int64_t memory;
    thread_pool *pool;

    /* Under the global lock. */
    site *sites;
    struct allocation *allocations;
    struct label *labels;
};

/* Opens the device unless that has been tried. `number` is as for a back end's open(). */
conv_status context_open(conv_context *context, int backend_index, int number, site **opened,
                         conv_error *error);

/* Whether context_open() would return at once. */
bool context_has_tried(conv_context *context, int backend_index, int number);

/* Whether it is a GPU that was opened before a fork, and so must never be touched again. */
bool site_is_lost(const site *place);

/* Fails for such a one. */
conv_status site_check(const site *place, conv_error *error);

/* A copy of the text that lasts as long as the context; NULL when out of memory. */
const char *context_label(conv_context *context, const char *text);

#endif
