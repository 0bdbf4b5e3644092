/* Timing a back end: the hand-in for opencl, its twin for cuda, and the library for the others. */
#ifndef CONV_CLI_COURSE_BACKEND_H
#define CONV_CLI_COURSE_BACKEND_H

#include "cli/course/job.h"

typedef struct course_timing {
    const char *backend;
    char device[256];
    double ms; /* of one call, upload and download included */
} course_timing;

/* Fills the job's output. With no back end named it takes opencl or, if that has no device, cpu. */
conv_status course_time_backend(conv_context_options options, const course_job *job,
                                course_timing *timing, conv_error *error);

#endif
