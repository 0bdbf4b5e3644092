/* Prints a formula's means: a line for each page, or for each volume of a 3-D formula. */
#ifndef CONV_CLI_APPLY_MEANS_H
#define CONV_CLI_APPLY_MEANS_H

#include "cli/apply/open_job.h"

/* The run's output is not used. */
conv_status means_run(const open_job *job, const volume *run, conv_report *report,
                      conv_error *error);

#endif
