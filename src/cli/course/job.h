/* The course run's filter and images, as hostFE() and serialConv() take them. */
#ifndef CONV_CLI_COURSE_JOB_H
#define CONV_CLI_COURSE_JOB_H

#include <limits.h>

#include "io/image_file.h"

#define COURSE_IMAGE "input.bmp"

typedef struct course_job {
    const char *filter_name;
    conv_filter *filter;
    int filter_width;
    float *weights;

    char image_path[PATH_MAX];
    int width, height;
    size_t pixels;
    resolution resolution;
    float *input;     /* gray */
    float *output;    /* for the back end's result */
    float *reference; /* for serialConv()'s result */
} course_job;

/* Release the job even after a failure. */
conv_status course_job_load(const char *filter_name, const char *image_name, course_job *job,
                            conv_error *error);
void course_job_release(course_job *job);

/* Writes a result as the course does: 8-bit gray, truncated toward zero, modulo 256. */
conv_status course_job_save(const course_job *job, const float *result, const char *path,
                            conv_error *error);

/* Whether any pixel of the reference wraps when it is saved. */
bool course_job_wraps(const course_job *job);

#endif
