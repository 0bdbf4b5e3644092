#include "cli/apply/job.h"

#include "cli/apply/image_job.h"
#include "cli/apply/losses.h"
#include "cli/apply/side_inputs.h"
#include "cli/apply/spacing.h"

static void write_history(open_job *job) {
    const settings *request = job->setting->request;
    const char *verb = job->executor->operation->verb;
    size_t size = sizeof job->history;
    size_t length = (size_t)snprintf(job->history, size, "conv %s: %s%s%s", conv_version(),
                                     verb ? verb : "filtered with", request->formula ? " " : "",
                                     request->formula ? request->formula : "");
    for (int i = 0; i < request->filters.count && length < size; i++)
        length += (size_t)snprintf(job->history + length, size - length, "%s %s", i ? ", then" : "",
                                   request->filters.names[i]);
    for (int i = 0; i < request->bindings.count && length < size; i++)
        length += (size_t)snprintf(job->history + length, size - length, ", %s",
                                   request->bindings.texts[i]);
}

static conv_status print_means(open_job *job, conv_error *error) {
    for (int image = 0; image < job->choice.count; image++)
        if (images_fate(&job->choice, image) == FATE_FILTERED)
            TRY(image_job_run(job, image, error));
    return side_inputs_finish(job, error);
}

static conv_status take_file(open_job *job, conv_error *error) {
    const settings *request = job->setting->request;
    const image_format *format = job->file->format ? job->file->format : reader_format(job->reader);
    job->result->out_format = format;
    conv_status status = images_choose(job->reader, request->image, format, &job->choice, error);
    if (status == CONV_OK && job->setting->is_only_job)
        status = job_check_format(request, format, error);
    if (status != CONV_OK) {
        error_prefix(error, "%s", reader_name(job->file->input));
        return status;
    }
    TRY(image_job_turn(job, images_first_filtered(&job->choice), error));
    job->choice.propagates_noise = job->executor->operation->response.propagates_noise;
    if (job->executor->operation->gives_means)
        return print_means(job, error);
    write_history(job);
    for (int image = 0; image < job->choice.count; image++)
        if (images_fate(&job->choice, image) != FATE_LEFT_OUT)
            TRY(image_job_run(job, image, error));
    TRY(side_inputs_finish(job, error));
    TRY(losses_check(job, error));
    TRY(writer_commit(job->writer, error));
    losses_note(job);
    return CONV_OK;
}

conv_status job_run(const file_job *file, const job_setting *setting, job_result *result,
                    conv_error *error) {
    *result = (job_result){0};
    job_executor copy = *setting->executor;
    open_job job = {.file = file,
                    .setting = setting,
                    .result = result,
                    .executor = copy.workers > 1 ? &copy : setting->executor,
                    .replaces_input = losses_are_final(file)};
    const operation *op = setting->executor->operation;
    reader_options options = {.memory = setting->executor->file_memory,
                              .any_order = !op || op->rereads || operation_takes_stacks(op),
                              .axes = setting->request->axes};
    TRY(reader_open(file->input, options, &job.reader, error));
    conv_status status = take_file(&job, error);
    side_inputs_close(&job);
    spacing_leave(&job);
    writer_close(job.writer);
    reader_close(job.reader);
    return status;
}
