#include "cli/course/backend.h"

#include "base/error.h"
#include "cli/messages.h"
#include "course/hostFE.h"
#include "course/hostFE_extras.h"

static conv_status allocate(course_backend *backend, const course_job *job, conv_image *image,
                            conv_error *error) {
    *image =
        (conv_image){.width = job->width, .height = job->height, .channels = 1, .type = CONV_F32};
    if (backend->context)
        return conv_alloc(backend->context, job->pixels * sizeof(float), &image->data, error);
    image->data =
        host_fe_allocate_image(job->pixels, backend->opencl.device, backend->opencl.context);
    return opencl_setup_host_fe_status(error);
}

static conv_status place_images(course_backend *backend, const course_job *job, conv_error *error) {
    TRY(allocate(backend, job, &backend->input, error));
    memcpy(backend->input.data, job->input, job->pixels * sizeof(float));
    return allocate(backend, job, &backend->output, error);
}

static conv_status open_host_fe(int device, const course_job *job, course_backend *backend,
                                conv_error *error) {
    TRY(opencl_setup_open(device, &backend->opencl, error));
    backend->name = "opencl";
    backend->device_name = backend->opencl.description.name;
    return place_images(backend, job, error);
}

static conv_status open_library(const conv_context_options *options, const course_job *job,
                                course_backend *backend, conv_error *error) {
    TRY(conv_context_create(options, &backend->context, error));
    conv_plan_options plan = conv_plan_defaults();
    plan.border = CONV_BORDER_ZERO;
    plan.algorithm = CONV_ALGORITHM_DIRECT;
    /* A named back end shows its best kernel; auto weighs start-up against the real work. */
    plan.expected_runs = strcmp(options->backend, "auto") == 0 ? COURSE_CALLS : INT32_MAX;
    TRY(conv_plan_create(backend->context, job->filter, &plan, &backend->plan, error));
    TRY(place_images(backend, job, error));

    /* This call builds the kernel, as the course's harness does before it starts the clock. */
    conv_report report;
    TRY(conv_run(backend->plan, &backend->input, &backend->output, &report, error));
    backend->name = report.backend;
    backend->device_name = report.device;
    return CONV_OK;
}

conv_status course_backend_open(conv_context_options options, const course_job *job,
                                course_backend *backend, conv_error *error) {
    *backend = (course_backend){0};
    if (options.backend && strcmp(options.backend, "opencl") != 0)
        return open_library(&options, job, backend, error);
    conv_status status = open_host_fe(options.device, job, backend, error);
    if (backend->opencl.device || options.backend || options.device >= 0)
        return status;
    print_note("%s; running on cpu instead", error->message);
    options.backend = "cpu";
    return open_library(&options, job, backend, error);
}

void course_backend_close(course_backend *backend) {
    conv_plan_destroy(backend->plan);
    conv_context_destroy(backend->context);
    if (!backend->opencl.device)
        return;
    host_fe_free_image(backend->input.data);
    host_fe_free_image(backend->output.data);
    opencl_setup_close(&backend->opencl);
}

conv_status course_backend_call(course_backend *backend, const course_job *job, conv_error *error) {
    if (backend->context)
        return conv_run(backend->plan, &backend->input, &backend->output, NULL, error);
    opencl_setup *opencl = &backend->opencl;
    hostFE(job->filter_width, job->weights, job->height, job->width, backend->input.data,
           backend->output.data, &opencl->device, &opencl->context, &opencl->program);
    return opencl_setup_host_fe_status(error);
}
