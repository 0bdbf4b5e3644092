#include "cli/course/backend.h"

#include "base/error.h"
#include "cli/messages.h"
#include "course/hand_in.h"
#include "course/timing.h"

typedef struct library_call {
    conv_plan *plan;
    conv_image input, output;
    conv_status status;
    conv_error *error;
} library_call;

static void call_library(void *argument) {
    library_call *call = argument;
    if (call->status == CONV_OK)
        call->status = conv_run(call->plan, &call->input, &call->output, NULL, call->error);
}

static conv_status time_plan(conv_plan *plan, const course_job *job, course_timing *timing,
                             conv_error *error) {
    conv_image image = {
        .width = job->width, .height = job->height, .channels = 1, .type = CONV_F32};
    library_call call = {plan, image, image, CONV_OK, error};
    call.input.data = job->input;
    call.output.data = job->output;
    /* This call builds the kernel, as the course's harness does before it starts the clock. */
    conv_report report;
    TRY(conv_run(plan, &call.input, &call.output, &report, error));
    timing->backend = report.backend;
    snprintf(timing->device, sizeof timing->device, "%s", report.device);
    timing->ms = course_milliseconds(call_library, &call, job->output, job->pixels);
    return call.status;
}

static conv_status time_library(const conv_context_options *options, const course_job *job,
                                course_timing *timing, conv_error *error) {
    conv_plan_options plan_options = conv_plan_defaults();
    plan_options.border = CONV_BORDER_ZERO;
    plan_options.algorithm = CONV_ALGORITHM_DIRECT;
    /* A named back end shows its best kernel; auto weighs start-up against the real work. */
    plan_options.expected_runs = strcmp(options->backend, "auto") == 0 ? COURSE_CALLS : INT32_MAX;
    conv_context *context;
    conv_plan *plan = NULL;
    TRY(conv_context_create(options, &context, error));
    conv_status status = conv_plan_create(context, job->filter, &plan_options, &plan, error);
    if (status == CONV_OK)
        status = time_plan(plan, job, timing, error);
    conv_plan_destroy(plan);
    conv_context_destroy(context);
    return status;
}

typedef struct host_fe_call {
    hand_in *opened;
    const course_job *job;
} host_fe_call;

static void call_host_fe(void *argument) {
    const host_fe_call *call = argument;
    const course_job *job = call->job;
    hand_in_call(call->opened, job->filter_width, job->weights, job->height, job->width, job->input,
                 job->output);
}

static conv_status time_hand_in(hand_in *opened, const course_job *job, course_timing *timing,
                                conv_error *error) {
    if (job->pixels * sizeof(float) > opened->largest_buffer)
        return FAIL(error, CONV_ERROR_MEMORY,
                    "the image does not fit in the device's memory; `conv apply` works in bands");
    timing->backend = opened->description.backend;
    snprintf(timing->device, sizeof timing->device, "%s", opened->description.name);
    timing->ms =
        course_milliseconds(call_host_fe, &(host_fe_call){opened, job}, job->output, job->pixels);
    return CONV_OK;
}

conv_status course_time_backend(conv_context_options options, const course_job *job,
                                course_timing *timing, conv_error *error) {
    hand_in opened;
    conv_status status;
    if (!options.backend || strcmp(options.backend, "opencl") == 0)
        status = hand_in_open_opencl(options.device, &opened, error);
    else if (strcmp(options.backend, "cuda") == 0)
        status = hand_in_open_cuda(options.device, &opened, error);
    else
        return time_library(&options, job, timing, error);
    if (status == CONV_OK)
        status = time_hand_in(&opened, job, timing, error);
    hand_in_close(&opened);
    if (opened.device || options.backend || options.device >= 0)
        return status;
    print_note("%s; running on cpu instead", error->message);
    options.backend = "cpu";
    return time_library(&options, job, timing, error);
}
