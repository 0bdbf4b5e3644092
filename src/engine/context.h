/* A context: limits, threads and the devices opened so far. */
#ifndef CONV_ENGINE_CONTEXT_H
#define CONV_ENGINE_CONTEXT_H

#include "base/pool.h"
#include "conv.h"

struct conv_context {
    struct device_handle *named; /* NULL for `auto` */
    int named_number;
    int64_t memory;
    thread_pool *pool;

    /* Under the global lock. */
    struct device_handle *devices;
    struct allocation *allocations;
    struct label *labels;
};

/* A copy of the text that lasts as long as the context; NULL when out of memory. */
const char *context_label(conv_context *context, const char *text);

#endif
