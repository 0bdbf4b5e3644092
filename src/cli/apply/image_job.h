/* One image's way from the reader to the writer: every page or frame, or its whole stack. */
#ifndef CONV_CLI_APPLY_IMAGE_JOB_H
#define CONV_CLI_APPLY_IMAGE_JOB_H

#include "cli/apply/open_job.h"

/* Does to the image what its fate says. */
conv_status image_job_run(open_job *job, int index, conv_error *error);

/* Turns the reader to an image, and fits the operation to it. */
conv_status image_job_turn(open_job *job, int index, conv_error *error);

#endif
