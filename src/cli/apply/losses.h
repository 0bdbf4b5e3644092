/* Nothing is left out in silence: a note names what the output lacks, and an output that lacks
 * anything never replaces the input. */
#ifndef CONV_CLI_APPLY_LOSSES_H
#define CONV_CLI_APPLY_LOSSES_H

#include "cli/apply/open_job.h"

/* Whether the output is the input, by any name or link. */
bool losses_are_final(const file_job *file);

/* Fails if they are, and the output is known by now to hold less. */
conv_status losses_check(const open_job *job, conv_error *error);

void losses_note(const open_job *job);

#endif
