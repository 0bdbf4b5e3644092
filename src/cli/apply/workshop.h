/* An operation, prepared in a context whose memory leaves room for the files. */
#ifndef CONV_CLI_APPLY_WORKSHOP_H
#define CONV_CLI_APPLY_WORKSHOP_H

#include "cli/apply/operation.h"

typedef struct workshop {
    const operation *task;
    conv_context_options options;
    int workers;         /* files in hand at once */
    int64_t runs;        /* that each of them expects */
    int64_t share;       /* of the cap, for one worker */
    int64_t file_memory; /* the most that a worker's reader and writer may hold */
    conv_context *context;
    void *prepared;
} workshop;

/* Divides the caps in `options` among as many workers as suit `files`. Close it after a failure
 * too. */
conv_status workshop_open(workshop *shop, const operation *task, conv_context_options options,
                          int files, int most_workers, conv_error *error);
void workshop_close(workshop *shop);

/* Whether a worker would be much slower on such an input than one that had all the memory. */
bool workshop_is_cramped(const workshop *shop, const conv_array *in);

/* Makes room for `held` bytes in the reader and writer, or fails with CONV_ERROR_MEMORY. A lone
 * worker's context may be replaced for that. */
conv_status workshop_make_room(workshop *shop, int64_t held, conv_error *error);

/* Runs the operation. A complaint about memory also tells what the files take. */
conv_status workshop_run(const workshop *shop, const volume *work, conv_report *report,
                         conv_error *error);

#endif
