/* What a batch's jobs came to. A note that many files share is printed once. */
#ifndef CONV_CLI_APPLY_TALLY_H
#define CONV_CLI_APPLY_TALLY_H

#include "cli/apply/job.h"

typedef struct shared_note {
    int files;
    const job *first;
    char text[256];
} shared_note;

typedef struct tally {
    int done, failed, misused, mismatched; /* the last two are among the failed */
    shared_note notes[NOTE_KINDS];
    int much_clamped;
    double most_clamped; /* share */
    const job *most_clamped_job;
    conv_type clamped_from, clamped_to;
    double largest_error;
} tally;

void tally_success(tally *total, const job *file, const job_result *result);
void tally_failure(tally *total, conv_status status);

/* Prints the notes, and gives the batch's status. */
conv_status tally_conclude(const tally *total, const settings *request, const operation *task,
                           conv_error *error);

#endif
