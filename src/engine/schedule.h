/* A schedule: a device, a lowered graph and the size of a tile, for jobs of one shape. */
#ifndef CONV_ENGINE_SCHEDULE_H
#define CONV_ENGINE_SCHEDULE_H

#include "engine/choose.h"
#include "engine/tiler.h"

/* Rows shorter than this leave most of a kernel's lanes idle, so another axis may serve better. */
enum { NARROW_WIDTH = 64 };

typedef struct schedule {
    struct schedule *next;
    atomic_int users;
    conv_plan *plan;
    int64_t assumed_runs; /* the runs that were taken to share the setup */
    int64_t reviewed_at;  /* the plan's runs at its last review */

    device_handle *handle;
    bool travels; /* the job's arrays are in host memory, and the device's is not */
    target target;
    graph fitted, lowered;
    tiling tiles; /* in the target's order of axes */
    workspace space;
    int sessions; /* side by side; of several, each has one thread */
    int queues;   /* of a session */
    int64_t workspace_bytes, kernel_memory;
    price price;   /* of a tile */
    double run_ms; /* of a whole run */
    const char *kernel_names;

    job shape; /* its samples are never touched */
    stage stages[];
} schedule;

/* The cheapest on a device, over `runs` runs, with no kernel prepared yet. */
conv_status schedule_create(conv_plan *plan, const job *job, device_handle *handle, int64_t runs,
                            schedule **made, conv_error *error);
void schedule_destroy(schedule *schedule); /* takes NULL */

/* Of all its runs, with the setup. */
static inline double schedule_ms(const schedule *schedule) {
    return schedule->price.setup_ms + (double)schedule->assumed_runs * schedule->run_ms;
}

/* Prepares its kernels. After a failure, a new schedule does without the one that failed. */
conv_status schedule_prepare(schedule *schedule, conv_error *error);

/* Shows the plan's log the graph after each pass. */
conv_status schedule_log(const schedule *schedule, conv_error *error);

device *schedule_device(const schedule *schedule, int session_number);

/* That of the correlations among some nodes: the least exact, or else the most special. */
conv_algorithm schedule_algorithm(const schedule *schedule, node_id first, node_id last);

#endif
