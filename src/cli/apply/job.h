/* One file's way through an operation: every image in it, streamed from input to output. */
#ifndef CONV_CLI_APPLY_JOB_H
#define CONV_CLI_APPLY_JOB_H

#include "cli/apply/executor.h"
#include "cli/progress.h"
#include "cli/usage/settings.h"
#include "io/format.h"

typedef struct file_job {
    char *input, *output;
    const image_format *format; /* of the output; NULL for the input's */
} file_job;

typedef struct job_setting {
    const settings *request;
    job_executor *executor;
    operation_maker *make; /* for each image, if the executor has no operation */
    conv_spacing spacing;  /* that was given */
    progress *bar;
    bool is_only_job; /* then an option that does not suit its files is an error */
} job_setting;

typedef enum note_kind {
    NOTE_FILTER,
    NOTE_RUN,
    NOTE_LEFT_OUT,
    NOTE_COPIED,
    NOTE_METADATA,
    NOTE_VALUES,
    NOTE_UNIT,
    NOTE_ROUNDING,
    NOTE_HOLES,
    NOTE_IDLE_OPTION,
    NOTE_KINDS
} note_kind;

typedef struct job_result {
    conv_report report; /* summed over the pages */
    conv_image shape;   /* of the input's first page */
    conv_spacing spacing;
    conv_type out_type;
    const image_format *out_format;
    int64_t pages, colour_samples;
    clamping_hints clamping;
    double share_done; /* what the progress bar has been told, out of 1 */
    char notes[NOTE_KINDS][NOTE_BYTES];
} job_result;

/* A failure leaves the output as it was, and its message starts with a file's name. After
 * CONV_ERROR_MEMORY among several workers, the job may still succeed alone. */
conv_status job_run(const file_job *file, const job_setting *setting, job_result *result,
                    conv_error *error);

/* Refuses --quality and --compression for a format that has no use for them. */
conv_status job_check_format(const settings *request, const image_format *format,
                             conv_error *error);

#endif
