/* conv with no command: the course run. */
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/course/backend.h"
#include "cli/course/check.h"
#include "cli/messages.h"
#include "course/serialConv.h"
#include "io/format.h"
#include "os/clock.h"

enum { CALLS_LEFT_OUT = 3 }; /* of the fastest, and of the slowest */

static int ascending(const void *a, const void *b) {
    double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Times the back end, or serialConv() for NULL. */
static conv_status time_calls(course_backend *backend, const course_job *job, double *mean_ms,
                              conv_error *error) {
    float *output = backend ? backend->output.data : job->reference;
    double times[COURSE_CALLS];
    for (int call = 0; call < COURSE_CALLS; call++) {
        /* The call that is checked must not pass on what an earlier one wrote. */
        for (size_t i = 0; call == COURSE_CALLS - 1 && i < job->pixels; i++)
            output[i] = NAN;
        double start = clock_ms();
        if (backend)
            TRY(course_backend_call(backend, job, error));
        else
            serialConv(job->filter_width, job->weights, job->height, job->width, job->input,
                       output);
        times[call] = clock_ms() - start;
    }
    qsort(times, COURSE_CALLS, sizeof *times, ascending);
    *mean_ms = 0;
    for (int call = CALLS_LEFT_OUT; call < COURSE_CALLS - CALLS_LEFT_OUT; call++)
        *mean_ms += times[call] / (COURSE_CALLS - 2 * CALLS_LEFT_OUT);
    return CONV_OK;
}

static void print_setting(const course_backend *backend, const course_job *job) {
    printf("Image: ");
    print_text(stdout, job->image_path);
    printf(" (%dx%d)\nFilter: ", job->width, job->height);
    print_text(stdout, job->filter_name);
    printf(" (%dx%d)\nDevice: ", job->filter_width, job->filter_width);
    print_text(stdout, backend->device_name);
    putchar('\n');
    fflush(stdout);
}

static conv_status report_failure(const course_job *job, const float *result,
                                  const course_verdict *verdict, conv_error *error) {
    size_t first = verdict->first_wrong, width = (size_t)job->width;
    printf("%sFAILED:%s\tResults are incorrect!\n", style_code(stdout, STYLE_RED),
           style_code(stdout, STYLE_PLAIN));
    printf("First wrong pixel: x=%zu, y=%zu is %.9g instead of %.9g\n", first % width,
           first / width, result[first], job->reference[first]);
    return FAIL(error, CONV_ERROR_MISMATCH,
                "verification failed in %zu of %zu pixels; compare output.bmp with ref.bmp",
                verdict->wrong, job->pixels);
}

static conv_status compare(course_backend *backend, const course_job *job, double tolerance,
                           conv_error *error) {
    print_setting(backend, job);
    double backend_ms, serial_ms;
    TRY(time_calls(backend, job, &backend_ms, error));
    TRY(time_calls(NULL, job, &serial_ms, error));
    const float *result = backend->output.data;
    TRY(course_job_save(job, result, "output.bmp", error));
    TRY(course_job_save(job, job->reference, "ref.bmp", error));
    course_job_note_wrapping(job);

    course_verdict verdict = course_check(job, result, tolerance);
    printf("Largest error: %g\n", verdict.largest_error);
    printf("[conv %s]:\t\t[%.3f] ms\n", backend->name, backend_ms);
    printf("[conv serial]:\t\t[%.3f] ms\n", serial_ms);
    printf("Diff ratio: %f\n", (double)verdict.wrong / (double)job->pixels);
    if (verdict.wrong)
        return report_failure(job, result, &verdict, error);
    printf("%sPASS:%s\t(%.2fx speedup over the serial version)\n", style_code(stdout, STYLE_GREEN),
           style_code(stdout, STYLE_PLAIN), serial_ms / backend_ms);
    return CONV_OK;
}

static conv_status run_job(conv_context_options options, const course_job *job, conv_error *error) {
    double tolerance;
    TRY(course_tolerance(job, &tolerance, error));
    course_backend backend;
    conv_status status = course_backend_open(options, job, &backend, error);
    if (status == CONV_OK)
        status = compare(&backend, job, tolerance, error);
    course_backend_close(&backend);
    return status;
}

conv_status command_course(const settings *request, conv_error *error) {
    const char *filter_name = request->filters.count ? request->filters.names[0] : "1";
    const char *image_name = request->input ? request->input : COURSE_IMAGE;
    conv_context_options context = request->context;
    if (request->version) {
        printf("conv %s\nback ends: %s\nformats: %s\n", conv_version(), conv_backends(),
               format_list_built().text);
        return CONV_OK;
    }
    if (context.backend)
        TRY(check_device_choice(&context, error));
    course_job job;
    conv_status status = course_job_load(filter_name, image_name, &job, error);
    if (status == CONV_OK)
        status = run_job(context, &job, error);
    course_job_release(&job);
    return status;
}
