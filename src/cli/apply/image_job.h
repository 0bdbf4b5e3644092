/* One image's way from the reader to the writer: every page or frame, or its whole stack. */
#ifndef CONV_CLI_APPLY_IMAGE_JOB_H
#define CONV_CLI_APPLY_IMAGE_JOB_H

#include "cli/apply/images.h"
#include "cli/apply/job.h"
#include "io/writer.h"

/* What the images of one file share. */
typedef struct open_job {
    const file_job *file;
    const job_setting *setting;
    job_result *result;
    image_reader *reader;
    image_writer *writer; /* opened for the first page */
    image_choice choice;
    int current_image; /* the reader's */
    int64_t pages;     /* that the writer has had */
    int64_t held;      /* the most that the reader and writer have needed */
    bool replaces_input;
    omissions losses; /* what makes the output hold less than the input, besides omitted images */
    char history[256];
} open_job;

/* Does to the image what its fate says. */
conv_status image_job_run(open_job *job, int image, conv_error *error);

/* Fails if the output is to replace the input, and is known by now to hold less. */
conv_status job_check_losses(open_job *job, conv_error *error);

#endif
