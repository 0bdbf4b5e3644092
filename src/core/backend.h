/* What the engine asks of a back end. Any function may be called from several threads at once. */
#ifndef CONV_CORE_BACKEND_H
#define CONV_CORE_BACKEND_H

#include "core/array_pair.h"
#include "core/fused.h"
#include "core/means.h"
#include "core/operands.h"
#include "core/pointwise.h"
#include "core/problem.h"

enum {
    DEFAULT_DEVICE = -1,
    ANY_GPU = -2, /* the default if it is a GPU; a driver for anything else is not even loaded */
    MOST_QUEUES = 3
};

/* The first member of each back end's own state for an open device. */
typedef struct device {
    char name[256];
    thread_pool *pool;
    int64_t memory, largest_buffer; /* the bytes that a run may take there, and in one piece */
} device;

typedef struct cost {
    double setup_ms; /* of prepare(), as things stand */
    double run_ms;   /* of one launch, with the device's threads, without transfers */
    int64_t layout;  /* anything else that prepare() should know, such as a transform's size */
} cost;

typedef struct variant variant;

/* A variant for one problem. It serves operands of any size. */
typedef struct kernel {
    const variant *variant;
    const problem *problem; /* outlives the kernel */
    int64_t layout;         /* from its cost */
    void *prepared;
} kernel;

/* One piece of code that filters arrays. The planner takes the cheapest that does not refuse, and
 * the conformance test runs them all. In refusal() and estimate(), the operands have no samples;
 * the low bits of their offsets are those of the real addresses. */
struct variant {
    const char *name;
    conv_algorithm algorithm;
    unsigned serves;      /* WITH_ bits: it is never offered a problem that needs any other */
    bool takes_long_rows; /* as they are, so the engine does not cut them: see engine/long_rows.h */
    /* Optional. Why it cannot serve, as a phrase that lives for ever, or NULL. */
    const char *(*refusal)(const device *device, const problem *problem, const operands *operands);
    cost (*estimate)(const device *device, const problem *problem, const operands *operands);
    /* Optional. Sets kernel->prepared. It may run beside launches, and must not hold them up while
     * it compiles. After a failure, the planner takes another variant. */
    conv_status (*prepare)(device *device, kernel *kernel, conv_error *error);
    /* Work that uses the kernel may still be queued on a caller's stream. */
    void (*release)(device *device, void *prepared);
    /* Optional. Told how long a run took beyond this variant's time, for want of preparing it. */
    void (*passed_over)(device *device, const kernel *kernel, double lost_ms);
    const void *method; /* the back end's own functions for it */
};

/* One run's hold on a device. Work goes into queues: in order within each, and side by side among
 * them. Only wait() and end() have to wait. Host back ends have one queue, and work at once. */
typedef struct session {
    device *device;
    bool on_stream; /* the one queue is `stream`, the caller's, which may be capturing a graph */
    void *stream;
    bool may_clamp; /* false when `clamped` is sure to stay 0, or is not wanted */
    int queue_count;
    int64_t workspace_bytes; /* may be 0 */
    watch watch;             /* a long launch on the host asks it, and returns its failure */

    void *workspace[MOST_QUEUES]; /* from begin(): the base of arrays that last until end() */
    int queue;                    /* the engine sets this before it queues work */
    int64_t clamped;              /* from end() */
    void *state;                  /* the back end's own */
} session;

enum { MOST_RIVALS = 4 };

/* A prepared kernel that is to be timed beside others. */
typedef struct rival {
    const kernel *kernel;
    double estimate_ms;
} rival;

/* What only a back end with memory of its own has. */
typedef struct own_memory {
    double start_ms; /* of open() */
    /* Roughly, to move this many bytes, counting both ways. */
    double (*transfer_ms)(int64_t bytes);
    /* The bytes, both ways, of each of the tiles in which two host arrays should travel. */
    int64_t (*tile_bytes)(device *device, const array *in, const array *out);

    /* Between a host array with any strides and one of its size and type, with packed rows, in the
     * queue's workspace or a buffer. The host's samples are in use until wait() or end(). */
    conv_status (*upload)(session *session, const array *from, const array *to, conv_error *error);
    conv_status (*download)(session *session, const array *from, const array *to,
                            conv_error *error);
    conv_status (*wait)(session *session, conv_error *error); /* for the current queue */

    /* Optional. Whether kernels do best to write this host array where it lies. They then take it
     * as a resident one. */
    bool (*writes_in_place)(device *device, const array *out);
    /* Optional, for CONV_MEMORY_CUDA. The device that holds all of an array; fails if none does. */
    conv_status (*locate)(const array *view, int *number, conv_error *error);

    /* For resident means. The frame has all but its parts and lanes. */
    conv_status (*add_to_means)(session *session, void *means, means_frame frame,
                                conv_error *error);

    /* Resident buffers that outlast a session. Not called inside one. */
    conv_status (*allocate)(device *device, int64_t bytes, void **base, conv_error *error);
    void (*free)(device *device, void *base);
    /* Host memory that travels fastest. */
    conv_status (*pin)(device *device, size_t bytes, void **data, conv_error *error);
    void (*unpin)(device *device, void *data);

    /* Times kernels for one problem on arrays of its own, which are shaped like the operands, and
     * remembers the outcome for later processes too. It holds up no run. */
    conv_status (*race)(device *device, const rival *rivals, int count, const operands *operands,
                        conv_error *error);
    /* The factor by which a race showed a kernel's estimate to be out, or 0 if it ran in none. The
     * kernel need not be prepared. */
    double (*correction)(const device *device, const kernel *kernel, const operands *operands);
} own_memory;

/* What only a back end that can fuse sums has. The terms are those of a variant. */
typedef struct fuser {
    /* For work without samples, which moves so many bytes. Its time is infinite if it cannot run.
     */
    cost (*estimate)(const device *device, const fused_work *work, int64_t bytes);
    /* What it gives lasts as long as the device. */
    conv_status (*prepare)(device *device, const pointwise_program *program, const fused_sums *sums,
                           int64_t layout, void **prepared, conv_error *error);
    void (*passed_over)(device *device, const pointwise_program *program, const fused_sums *sums,
                        int64_t layout, double lost_ms);
    conv_status (*launch)(session *session, void *prepared, int64_t layout, const fused_work *work,
                          conv_error *error);
} fuser;

typedef struct backend {
    const char *name;
    /* NULL-terminated. Some direct variant serves WITH_DEPTH, WITH_DOUBLES and WITH_BANK together,
     * reproducibly, in whatever memory it is left. */
    const variant *const *variants;
    const own_memory *memory; /* NULL for a back end that works in host memory */
    const fuser *fuser;       /* or NULL */
    /* Its choice of kernels ignores what a plan has run and prepared. */
    bool repeats_bits;

    /* Fills up to `capacity` devices and counts them all; explains in `why` when there are none. */
    int (*list)(conv_device *devices, int capacity, conv_error *why);
    conv_status (*open)(int number, thread_pool *pool, device **opened, conv_error *error);
    void (*close)(device *device);
    /* Optional. The same device, with the same kernels, as one thread of its pool has it. */
    device *(*thread_alone)(device *device, int thread);

    /* Optional. Makes a program ready for so many samples, under the same terms as a variant's
     * prepare(). What it gives lasts as long as the device. */
    conv_status (*prepare_pointwise)(device *device, const pointwise_program *program,
                                     double samples_ahead, void **prepared, conv_error *error);
    /* Optional. The same for correlate_arrays(). */
    conv_status (*prepare_arrays)(device *device, bool is_precise, void **prepared,
                                  conv_error *error);
    /* For so many instructions on single samples, which move so many bytes. */
    double (*pointwise_ms)(const device *device, int64_t operations, int64_t bytes);
    /* The workspace in which a tile runs best: small enough for a cache, or large enough
     * to fill the device. */
    int64_t (*workspace_bytes)(const device *device);

    /* After begin() succeeds, the same thread calls end(), whatever else fails. Unless the session
     * is on a stream, end() waits for every queue. */
    conv_status (*begin)(session *session, conv_error *error);
    conv_status (*launch)(session *session, const kernel *kernel, const operands *operands,
                          conv_error *error);
    conv_status (*launch_pointwise)(session *session, void *prepared, const pointwise *work,
                                    conv_error *error);
    conv_status (*correlate_arrays)(session *session, void *prepared, const array_pair *work,
                                    conv_error *error);
    conv_status (*end)(session *session, conv_error *error);

    /* Sets copy_ms, for so many bytes, and peak_gflops. Not called inside a session. */
    conv_status (*measure)(device *device, int64_t bytes, conv_timings *timings, conv_error *error);
} backend;

#endif
