/* Options that do not suit a file. */
#ifndef CONV_CLI_APPLY_CHECKS_H
#define CONV_CLI_APPLY_CHECKS_H

#include "cli/apply/open_job.h"

/* An option with no effect on `in` is an error, or a note where it may be meant for other images.
 */
conv_status check_options_apply(const open_job *job, const conv_array *in, conv_error *error);

/* Refuses a 3-D filter for an image of this depth. */
conv_status check_depth(const open_job *job, int64_t depth, conv_error *error);

#endif
