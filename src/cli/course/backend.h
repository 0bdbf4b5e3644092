/* What the course run times: hostFE() for opencl, and the library for the other back ends. */
#ifndef CONV_CLI_COURSE_BACKEND_H
#define CONV_CLI_COURSE_BACKEND_H

#include "cli/course/job.h"
#include "course/opencl_setup.h"

enum { COURSE_CALLS = 10 };

typedef struct course_backend {
    const char *name, *device_name;
    conv_image input, output; /* in the memory that the device reaches fastest */
    opencl_setup opencl;
    conv_context *context; /* NULL for hostFE() */
    conv_plan *plan;
} course_backend;

/* With no back end named it takes opencl or, if that has no device, cpu. Close the back end even
 * after a failure. */
conv_status course_backend_open(conv_context_options options, const course_job *job,
                                course_backend *backend, conv_error *error);
void course_backend_close(course_backend *backend);

/* Upload, kernel and download. */
conv_status course_backend_call(course_backend *backend, const course_job *job, conv_error *error);

#endif
