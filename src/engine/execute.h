/* Running a job by its schedule. */
#ifndef CONV_ENGINE_EXECUTE_H
#define CONV_ENGINE_EXECUTE_H

#include "engine/planner.h"
#include "engine/progress.h"
#include "serial/verify.h"

/* One call of the library. It may run many jobs. */
typedef struct execution {
    conv_plan *plan;
    bool on_stream;
    void *stream;
    bool skips_verifying;
    int bursts; /* for timing: how many more times to queue the work before waiting */
    conv_report *report, unwanted_report;

    schedule *inside, *outside; /* of the regions; the second is NULL without any */
    verdict verified;
    progress_meter meter;
} execution;

/* Clears the report, which may be NULL. The caller may then set the members above it. */
void execution_init(execution *call, conv_plan *plan, conv_report *report);

/* Starts the count of progress, towards so many output samples. */
void execution_expect(execution *call, double samples);

/* Chooses for jobs like this one, or smaller, and names the choice in the report. */
conv_status execution_choose(execution *call, const job *job, conv_error *error);

conv_status execution_run(execution *call, const job *job, conv_error *error);

/* Returns `status`, or if that is CONV_OK the verdict. */
conv_status execution_end(execution *call, conv_status status, conv_error *error);

/* All four, for one job. The times in the report add up. */
conv_status execute(execution *call, const job *job, conv_error *error);

#endif
