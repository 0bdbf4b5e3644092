/* A schedule: a device, the size of a piece, and a route for each stage, for jobs of one shape. */
#ifndef CONV_ENGINE_SCHEDULE_H
#define CONV_ENGINE_SCHEDULE_H

#include "engine/pieces.h"
#include "engine/route/route.h"

typedef struct schedule {
    struct schedule *next;
    atomic_int users;
    conv_plan *plan;
    job shape;           /* its samples are never touched */
    int64_t horizon;     /* the runs that were taken to share the setup */
    int64_t reviewed_at; /* the plan's runs at its last review */

    site *place;
    bool travels; /* the job's arrays are in host memory, and the device's is not */
    int64_t piece[AXES];
    int sessions;    /* side by side; of several, each has one thread */
    int queue_count; /* of a session */
    int64_t workspace_bytes, kernel_memory;
    double setup_ms, run_ms;
    const slot *failure; /* these two as in a contest */
    bool has_only_variant;
    const char *kernel_names;

    rules *laws;
    route routes[];
} schedule;

/* The cheapest on a device, over `runs` runs, with no kernel prepared yet. Release it with free().
 */
conv_status schedule_draft(conv_plan *plan, const job *work, site *place, int64_t runs,
                           schedule **draft, conv_error *error);

/* Prepares its kernels. After a failure, a new draft does without the one that failed. */
conv_status schedule_prepare(schedule *draft, conv_error *error);

device *schedule_device(const schedule *booked, int session_number);

/* How many pieces cover a box of the output. */
int64_t schedule_pieces(const schedule *booked, const box *part);

conv_algorithm route_algorithm(const route *way);

#endif
