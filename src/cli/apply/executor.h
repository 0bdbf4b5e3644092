/* An operation, prepared in a context whose memory leaves room for the files. */
#ifndef CONV_CLI_APPLY_EXECUTOR_H
#define CONV_CLI_APPLY_EXECUTOR_H

#include "cli/apply/operation.h"

typedef struct job_executor {
    const operation *operation; /* or NULL, until one is loaded */
    conv_context_options options;
    int workers;         /* files being filtered at once */
    int64_t runs;        /* that each of them expects */
    int64_t share;       /* of the cap, for one worker */
    int64_t file_memory; /* the most that a worker's reader and writer may hold */
    conv_context *context;
    void *prepared;
} job_executor;

/* Divides the caps in `options` among as many workers as suit `files`. Close it after a failure
 * too. */
conv_status executor_open(job_executor *executor, const operation *op, conv_context_options options,
                          int files, int most_workers, conv_error *error);
void executor_close(job_executor *executor);

/* Prepares another operation, or none. Each of several workers does so in its own copy of the
 * executor. */
conv_status executor_load(job_executor *executor, const operation *op, conv_error *error);

/* Whether a worker would be much slower on such an input than one that had all the memory. */
bool executor_is_cramped(const job_executor *executor, const conv_array *in);

/* Makes room for `held` bytes in the reader and writer, or fails with CONV_ERROR_MEMORY. A lone
 * worker's context may be replaced for that. */
conv_status executor_make_room(job_executor *executor, int64_t held, conv_error *error);

/* Runs the operation. A complaint about memory also tells what the files take. */
conv_status executor_run(const job_executor *executor, const volume *work, conv_report *report,
                         conv_error *error);

#endif
