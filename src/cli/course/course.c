/* conv with no command: the course run. */
#include "base/error.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/course/backend.h"
#include "cli/course/check.h"
#include "cli/course/solution.h"
#include "cli/messages.h"
#include "course/serialConv.h"
#include "course/timing.h"
#include "io/format.h"

static void call_serial(void *argument) {
    const course_job *job = argument;
    serialConv(job->filter_width, job->weights, job->height, job->width, job->input,
               job->reference);
}

static void print_setting(const course_job *job, const char *device) {
    printf("Image: ");
    print_text(stdout, job->image_path);
    printf(" (%dx%d)\nFilter: ", job->width, job->height);
    print_text(stdout, job->filter_name);
    printf(" (%dx%d)\nDevice: ", job->filter_width, job->filter_width);
    print_text(stdout, device);
    putchar('\n');
    fflush(stdout);
}

static conv_status save_results(const course_job *job, conv_error *error) {
    TRY(course_job_save(job, job->output, "output.bmp", error));
    TRY(course_job_save(job, job->reference, "ref.bmp", error));
    print_note("wrote output.bmp and ref.bmp");
    if (course_job_wraps(job))
        print_note(
            "note: values wrap at 256, as in the course; `conv apply` makes a normal picture");
    return CONV_OK;
}

static conv_status report_failure(const course_job *job, const course_verdict *verdict,
                                  conv_error *error) {
    size_t first = verdict->first_wrong, width = (size_t)job->width;
    printf("%sFAILED:%s\tResults are incorrect!\n", style_code(stdout, STYLE_RED),
           style_code(stdout, STYLE_PLAIN));
    printf("First wrong pixel: x=%zu, y=%zu is %.9g instead of %.9g\n", first % width,
           first / width, job->output[first], job->reference[first]);
    return FAIL(error, CONV_ERROR_MISMATCH,
                "verification failed in %zu of %zu pixels; compare output.bmp with ref.bmp",
                verdict->wrong, job->pixels);
}

static conv_status run_job(const settings *request, course_job *job, conv_error *error) {
    double tolerance;
    TRY(course_tolerance(job, &tolerance, error));
    course_note_unused_solution(request->solution);
    course_timing parallel;
    if (request->solution)
        TRY(course_time_solution(request->solution, request->context, job, &parallel, error));
    else
        TRY(course_time_backend(request->context, job, &parallel, error));
    print_setting(job, parallel.device);
    double serial_ms = course_milliseconds(call_serial, job, job->reference, job->pixels);
    TRY(save_results(job, error));

    course_verdict verdict = course_check(job, tolerance);
    printf("Largest error: %g\n", verdict.largest_error);
    printf("[conv %s]:\t\t[%.3f] ms\n", parallel.backend, parallel.ms);
    printf("[conv serial]:\t\t[%.3f] ms\n", serial_ms);
    printf("Diff ratio: %f\n", (double)verdict.wrong / (double)job->pixels);
    if (verdict.wrong)
        return report_failure(job, &verdict, error);
    printf("%sPASS:%s\t(%.2fx speedup over the serial version)\n", style_code(stdout, STYLE_GREEN),
           style_code(stdout, STYLE_PLAIN), serial_ms / parallel.ms);
    return CONV_OK;
}

conv_status command_course(const settings *request, conv_error *error) {
    const char *filter_name = request->filters.count ? request->filters.names[0] : "1";
    const char *image_name = request->input ? request->input : COURSE_IMAGE;
    if (request->version) {
        printf("conv %s\nback ends: %s\nformats: %s\n", conv_version(), conv_backends(),
               format_list_built().text);
        return CONV_OK;
    }
    if (request->context.backend)
        TRY(check_device_choice(&request->context, error));
    course_job job;
    conv_status status = course_job_load(filter_name, image_name, &job, error);
    if (status == CONV_OK)
        status = run_job(request, &job, error);
    course_job_release(&job);
    return status;
}
