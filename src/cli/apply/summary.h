/* What a batch's jobs came to. A note that many files share is printed once. */
#ifndef CONV_CLI_APPLY_SUMMARY_H
#define CONV_CLI_APPLY_SUMMARY_H

#include "cli/apply/job.h"

typedef struct shared_note {
    int files;
    const file_job *first;
    char text[NOTE_BYTES];
} shared_note;

typedef struct batch_summary {
    int done, failed, misused, mismatched; /* the last two are among the failed */
    shared_note notes[NOTE_KINDS];
    int much_clamped;
    double most_clamped; /* share */
    const file_job *most_clamped_job;
    clamping_hints clamping;
    conv_type clamped_from, clamped_to;
    const image_format *clamped_format;
    double largest_error;
} batch_summary;

void summary_success(batch_summary *summary, const file_job *file, const job_result *result);
void summary_failure(batch_summary *summary, conv_status status);

/* Prints the notes, and gives the batch's status. */
conv_status summary_conclude(const batch_summary *summary, const settings *request,
                             conv_error *error);

#endif
