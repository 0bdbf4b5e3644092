/* Runs an operation on the files that a command line names, several at once, and reports. */
#ifndef CONV_CLI_APPLY_BATCH_H
#define CONV_CLI_APPLY_BATCH_H

#include "cli/apply/operation.h"

/* Refuses a request that lacks its filter, inputs or output, or whose options contradict each
 * other. `filter` is what the command calls that, and `example` a whole command line. */
conv_status batch_check(const settings *request, const char *command, const char *filter,
                        const char *example, conv_error *error);

/* A file that fails is reported, and the rest go on. */
conv_status batch_run(const settings *request, operation_maker *make, conv_error *error);

#endif
