/* Adding up a job's results into their means. */
#ifndef CONV_ENGINE_MEANS_H
#define CONV_ENGINE_MEANS_H

#include "engine/job.h"

typedef struct means {
    const job *job;
    bool is_exact; /* so that the order of the samples does not show */
    bool skips_missing;
    int64_t count; /* for each result */
    struct tally *tallies;
} means;

/* The job outlasts them. */
conv_status means_begin(means *sums, const job *job, bool is_exact, conv_error *error);

/* Adds some of a result's values, which are floats or doubles. Threads may do so at once. `pool`
 * may be NULL. */
void means_add(means *sums, int result, const window *values, thread_pool *pool);

/* Writes the means into the job's results. */
void means_end(means *sums);

/* Resident means are added up where they lie, in so much room at the end of a session's workspace.
 * The tiles come in order, and the means are right after the last. */
int64_t means_workspace(const job *job);

/* `averaged_axis` is that of a fused launch's `averaged_views`, if the result is one; or AXIS_X. */
conv_status means_add_resident(const means *sums, int result, const window *values,
                               int averaged_axis, session *session, conv_error *error);

/* Whether a launch may average the job's results along that axis. */
bool means_take_averages(const job *job, int axis);

#endif
