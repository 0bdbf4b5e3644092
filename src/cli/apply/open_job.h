/* What the images of one file share while it is open. */
#ifndef CONV_CLI_APPLY_OPEN_JOB_H
#define CONV_CLI_APPLY_OPEN_JOB_H

#include <stdio.h>

#include "cli/apply/images.h"
#include "cli/apply/job.h"
#include "cli/apply/values.h"
#include "io/writer.h"

typedef struct open_job {
    const file_job *file;
    const job_setting *setting;
    job_result *result;
    job_executor *executor;
    operation own_operation; /* where each image gets one */
    conv_spacing spacing;    /* that was given, or else the current image's */
    bool is_described;       /* the latter is that of a whole stack */
    image_reader *reader;
    struct side_input *side_inputs;
    int side_input_count;
    side_input_traits side_input_traits;
    image_writer *writer; /* opened for the first page */
    image_choice choice;
    int current_image; /* the reader's */
    int64_t pages;     /* that the writer has had */
    int64_t held;      /* the most that the reader and writer have needed */
    bool replaces_input;
    omissions losses; /* what makes the output hold less than the input, besides omitted images */
    char history[256];
} open_job;

#define NOTE(job, kind, ...) snprintf((job)->result->notes[kind], NOTE_BYTES, __VA_ARGS__)

#endif
