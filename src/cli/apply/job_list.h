/* From a command line's inputs and output to pairs of files. */
#ifndef CONV_CLI_APPLY_JOB_LIST_H
#define CONV_CLI_APPLY_JOB_LIST_H

#include "cli/apply/job.h"
#include "cli/usage/settings.h"

typedef struct job_list {
    file_job *jobs;
    int count, capacity;
    const char *folder; /* where the outputs go; NULL when -o names the one output, or none */
    const image_format *format; /* that --format names, or NULL */
    int unreadable;             /* folders, each of which has been reported */
} job_list;

/* The jobs do not overlap (see overlap.h). Writes nothing. Release the list after a failure too. */
conv_status job_list_make(const settings *request, job_list *list, conv_error *error);
void job_list_release(job_list *list);

/* Whether the output replaces the input. */
bool job_is_in_place(const file_job *file);

/* Creates the folders that the outputs go to, when -o names one. */
conv_status job_list_make_folders(const job_list *list, conv_error *error);

#endif
