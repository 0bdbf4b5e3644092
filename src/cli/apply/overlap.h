/* Jobs that touch the same file, by whatever names. */
#ifndef CONV_CLI_APPLY_OVERLAP_H
#define CONV_CLI_APPLY_OVERLAP_H

#include "cli/apply/job.h"

/* Of jobs with the same input and the same output, marks all but one as repeats. Refuses any other
 * job whose output is another's output or input, since the result would depend on their order. */
conv_status overlap_check(const file_job *jobs, int count, bool *is_repeat, conv_error *error);

#endif
