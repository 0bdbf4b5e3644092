/* One file's way through a plan: every page, streamed from the input to the output. */
#ifndef CONV_CLI_APPLY_JOB_H
#define CONV_CLI_APPLY_JOB_H

#include "cli/progress.h"
#include "io/format.h"

typedef struct job {
    char *input, *output;
    const image_format *format; /* of the output; NULL for the input's */
} job;

typedef struct job_settings {
    conv_plan *plan;
    bool wraps; /* the plan's border does */
    bool converts;
    conv_type type; /* of the output, if it converts */
    int quality;    /* or 0 */
    int64_t memory;
} job_settings;

typedef struct job_result {
    conv_report report; /* summed over the pages */
    conv_image shape;   /* of the first page */
    int64_t pages, colour_samples;
    double share_done; /* what the progress bar has been told, out of 1 */
} job_result;

/* A failure leaves the output as it was, and its message starts with a file's name. */
conv_status job_run(const job *file, const job_settings *settings, progress *bar,
                    job_result *result, conv_error *error);

#endif
