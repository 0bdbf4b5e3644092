/* The files of --with, which each job opens for itself. */
#ifndef CONV_CLI_APPLY_SIDE_INPUTS_H
#define CONV_CLI_APPLY_SIDE_INPUTS_H

#include "cli/apply/open_job.h"

/* Turns each to the image that goes with the input's current one: its only one, or the one in the
 * same place among as many. Opens them the first time. */
conv_status side_inputs_turn(open_job *job, conv_error *error);

/* Fails unless all can go with pages like `in`. Gives the colours of the widest, or of `in`. */
conv_status side_inputs_align(open_job *job, const conv_array *in, int *colours, conv_error *error);

/* Gives a run its side inputs. */
void side_inputs_join(open_job *job, volume *run);

/* Fails if one has further frames, which nothing has read. */
conv_status side_inputs_finish(const open_job *job, conv_error *error);

int64_t side_inputs_memory(const open_job *job);
bool side_inputs_have_failed(const open_job *job);
void side_inputs_close(open_job *job);

#endif
