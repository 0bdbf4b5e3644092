/* What the engine asks of a back end. Any function may be called from several threads at once. */
#ifndef CONV_CORE_BACKEND_H
#define CONV_CORE_BACKEND_H

#include "base/pool.h"
#include "core/band.h"

enum { MAX_VARIANTS = 16, DEFAULT_DEVICE = -1 };

/* The first member of each back end's own state for an open device. */
typedef struct device {
    char name[256];
    thread_pool *pool;
    int64_t memory; /* the working memory that one run may take, in bytes */
} device;

typedef struct cost {
    double setup_ms;   /* of prepare(), as things stand */
    double run_ms;     /* of one image, with the device's threads, without transfers */
    int64_t band_rows; /* streamed bands should be a multiple of this many rows; 0 for any */
} cost;

/* One piece of code that filters a band. The planner takes the cheapest that does not refuse, and
 * the conformance test runs them all. */
typedef struct variant {
    const char *name;
    conv_algorithm algorithm;
    /* Why it cannot serve, as a phrase that lives for ever, or NULL. `rows` is the whole image;
     * its data is NULL when the image is streamed. */
    const char *(*refusal)(const device *where, const problem *task, const band *rows);
    cost (*estimate)(const device *where, const problem *task, const band *rows);
    /* Optional. Makes what run() needs for images of any size; the task outlives it.
     * CONV_ERROR_UNSUPPORTED means that a library is missing, and another variant is chosen. */
    conv_status (*prepare)(device *where, const problem *task, void **prepared, conv_error *error);
    void (*release)(device *where, void *prepared);
    /* What only the back end's own run() knows how to use. */
    const void *code;
} variant;

/* A variant, ready for one problem. */
typedef struct kernel {
    const variant *variant;
    const problem *task;
    void *prepared;
    int64_t band_rows; /* as in its cost */
} kernel;

typedef struct backend {
    const char *name;
    /* NULL-terminated, at most MAX_VARIANTS. Some direct variant serves any problem. */
    const variant *const *variants;
    double start_ms; /* of open() */

    /* Fills up to `capacity` devices and counts them all; explains in `why` when there are none. */
    int (*list)(conv_device *devices, int capacity, conv_error *why);
    /* `limits` has the pool and the memory to copy into the new device. */
    conv_status (*open)(int number, const device *limits, device **opened, conv_error *error);
    void (*close)(device *where);

    /* Filters a band and adds to *clamped. */
    conv_status (*run)(device *where, const kernel *code, const band *rows, int64_t *clamped,
                       conv_error *error);

    /* Sets copy_ms and peak_gflops; a back end with memory of its own also sets kernel_ms.
     * May overwrite rows->out. */
    conv_status (*measure)(device *where, const kernel *code, const band *rows,
                           conv_timings *timings, conv_error *error);

    /* The rest are NULL for a back end that works in host memory. */
    double (*transfer_ms)(const band *rows); /* roughly, for host images, both ways */
    conv_status (*allocate)(device *where, size_t bytes, void **data, conv_error *error);
    void (*free)(device *where, void *data);
    /* Only where CONV_MEMORY_CUDA images are taken. */
    conv_status (*enqueue)(device *where, const kernel *code, const band *rows, void *stream,
                           conv_error *error);
} backend;

#endif
