/* Running a job by its schedule, piece by piece. */
#ifndef CONV_ENGINE_EXECUTE_H
#define CONV_ENGINE_EXECUTE_H

#include "engine/planner.h"
#include "serial/verify.h"

/* One call of the library. It may run many jobs, none larger than the first. Start from zeros. */
typedef struct execution {
    conv_plan *plan;
    bool on_stream;
    void *stream;
    bool skips_verifying;
    int bursts; /* for timing: how many more times to queue the work before waiting */
    conv_report *report;

    schedule *inside, *outside; /* of a region; the second is NULL without one */
    verdict verified;
} execution;

/* Chooses for jobs like this one, and names the choice in the report. */
conv_status execution_begin(execution *call, const job *work, conv_error *error);

conv_status execution_run(execution *call, const job *work, conv_error *error);

/* Returns `status`, or if that is CONV_OK the verdict. */
conv_status execution_end(execution *call, conv_status status, conv_error *error);

/* All three, for one job. */
conv_status execute(execution call, const job *work, conv_error *error);

#endif
