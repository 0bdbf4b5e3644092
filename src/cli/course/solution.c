#include "cli/course/solution.h"

#include <errno.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cli/messages.h"
#include "io/file/bundled.h"
#include "opencl/devices.h"

extern char **environ; /* NOLINT(readability-redundant-declaration): only glibc declares it */

/* Takes the device that our own hand-in would run on. */
static conv_status choose_device(conv_context_options *options, conv_error *error) {
    if (options->backend && strcmp(options->backend, "cuda") == 0) {
        options->device = options->device < 0 ? 0 : options->device;
        return CONV_OK;
    }
    if (options->backend && strcmp(options->backend, "opencl") != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "--solution runs on opencl or cuda, not on %s",
                    options->backend);
    cl_device_id device;
    conv_device description;
    TRY(opencl_find_device(options->device, &device, &description, error));
    options->backend = "opencl";
    options->device = description.number;
    return CONV_OK;
}

/* The two files have the layouts that the script describes. */
static conv_status write_job(const course_job *job, FILE *file, conv_error *error) {
    int sizes[] = {job->filter_width, job->height, job->width};
    fwrite(sizes, sizeof sizes, 1, file);
    fwrite(job->weights, sizeof(float), (size_t)job->filter_width * job->filter_width, file);
    fwrite(job->input, sizeof(float), job->pixels, file);
    if (ferror(file) || fseek(file, 0, SEEK_SET) != 0)
        return FAIL(error, CONV_ERROR_DATA, "cannot write a temporary file: %s", strerror(errno));
    return CONV_OK;
}

static conv_status read_result(FILE *file, const course_job *job, course_timing *timing,
                               conv_error *error) {
    if (fseek(file, 0, SEEK_SET) != 0 || fread(&timing->ms, sizeof timing->ms, 1, file) != 1 ||
        fread(job->output, sizeof(float), job->pixels, file) != job->pixels ||
        !fgets(timing->device, sizeof timing->device, file))
        return FAIL(error, CONV_ERROR_DATA, "the solution's result is cut short");
    return CONV_OK;
}

static conv_status run_script(const char *folder, const conv_context_options *options, FILE *input,
                              FILE *output, conv_error *error) {
    char script[PATH_MAX], number[16];
    if (!bundled_path("scripts", "run_solution.py", script))
        return FAIL(error, CONV_ERROR_DATA,
                    "--solution needs scripts/run_solution.py, which `make install` puts in "
                    "share/conv");
    snprintf(number, sizeof number, "%d", options->device);
    const char *command[] = {"python3", "-B", script, options->backend, number, folder, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    pid_t child;
    int cause = posix_spawnp(&child, command[0], &actions, NULL, (char **)command, environ), ending;
    posix_spawn_file_actions_destroy(&actions);
    if (cause)
        return FAIL(error, CONV_ERROR_DATA, "--solution needs python3: %s", strerror(cause));
    if (waitpid(child, &ending, 0) < 0 || !WIFEXITED(ending))
        return FAIL(error, CONV_ERROR_DATA, "%s was stopped", script);
    error->message[0] = '\0'; /* the script has said why it failed */
    return WEXITSTATUS(ending) == 0 ? CONV_OK : CONV_ERROR_DATA;
}

static conv_status exchange(const char *folder, const conv_context_options *options,
                            const course_job *job, FILE *input, FILE *output, course_timing *timing,
                            conv_error *error) {
    if (!input || !output)
        return FAIL(error, CONV_ERROR_DATA, "cannot make a temporary file: %s", strerror(errno));
    TRY(write_job(job, input, error));
    TRY(run_script(folder, options, input, output, error));
    return read_result(output, job, timing, error);
}

conv_status course_time_solution(const char *folder, conv_context_options options,
                                 const course_job *job, course_timing *timing, conv_error *error) {
    TRY(choose_device(&options, error));
    timing->backend = options.backend;
    FILE *input = tmpfile(), *output = tmpfile();
    conv_status status = exchange(folder, &options, job, input, output, timing, error);
    if (input)
        fclose(input);
    if (output)
        fclose(output);
    return status;
}

static bool is_working_directory(const char *folder) {
    struct stat named, here;
    return folder && stat(folder, &named) == 0 && stat(".", &here) == 0 &&
           named.st_dev == here.st_dev && named.st_ino == here.st_ino;
}

void course_note_unused_solution(const char *folder) {
    static const struct {
        const char *file, *option;
    } kernels[] = {{"kernel.cl", ""}, {"hostFE.cu", "-b cuda "}, {"host_fe.cu", "-b cuda "}};
    for (int i = 0; i < COUNT_OF(kernels) && !is_working_directory(folder); i++)
        if (access(kernels[i].file, F_OK) == 0)
            print_note("note: ./%s is not used; `%s--solution .` runs it", kernels[i].file,
                       kernels[i].option);
}
