#include "cli/apply/job.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/apply/image_job.h"

conv_status job_check_format(const settings *request, const image_format *format,
                             conv_error *error) {
    if (request->quality && !format->has_quality)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--quality is for JPEG and WebP, but the output is %s; see --format",
                    format->name);
    if (request->effort && format != format_by_extension("png") &&
        format != format_by_extension("tif"))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--compression is for PNG and TIFF, but the output is %s; see --format",
                    format->name);
    return CONV_OK;
}

/* By any name or link. */
static bool replaces_input(const file_job *file) {
    struct stat in, out;
    bool has_input =
        (strcmp(file->input, "-") == 0 ? fstat(STDIN_FILENO, &in) : stat(file->input, &in)) == 0;
    return has_input && !sink_is_stream(file->output) && stat(file->output, &out) == 0 &&
           in.st_dev == out.st_dev && in.st_ino == out.st_ino;
}

static void write_history(open_job *job) {
    const filter_names *filters = &job->setting->request->filters;
    const char *verb = job->choice.operation->verb;
    size_t size = sizeof job->history;
    size_t length = (size_t)snprintf(job->history, size, "conv %s: %s", conv_version(),
                                     verb ? verb : "filtered with");
    for (int i = 0; i < filters->count && length < size; i++)
        length += (size_t)snprintf(job->history + length, size - length, "%s %s", i ? ", then" : "",
                                   filters->names[i]);
}

static omissions list_left_out(const open_job *job) {
    omissions list = *reader_left_out(job->reader);
    for (int i = 0; i < job->choice.count; i++)
        if (images_fate(&job->choice, i) == FATE_LEFT_OUT)
            images_name(&job->choice.images[i], &list);
    return list;
}

conv_status job_check_losses(open_job *job, conv_error *error) {
    if (!job->replaces_input)
        return CONV_OK;
    omissions lost = list_left_out(job);
    if (*job->losses.text)
        omissions_add(&lost, "%s", job->losses.text);
    const char *dropped = writer_note(job->writer);
    if (!*lost.text && !dropped)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_DATA,
                "%s: not replaced, since %s%s; give the output another name",
                reader_name(job->file->input), *lost.text ? "it would lose " : "",
                *lost.text ? lost.text : dropped);
}

static void add_notes(const open_job *job) {
    char(*notes)[NOTE_BYTES] = job->result->notes;
    const image_choice *choice = &job->choice;
    const char *dropped = writer_note(job->writer);
    snprintf(notes[NOTE_METADATA], NOTE_BYTES, "%s", dropped ? dropped : "");
    omissions left_out = list_left_out(job), copied = {""};
    const char *why = choice->count == 1 ? ""
                      : choice->format->holds & HOLDS_IMAGES
                          ? "; errors follow their image only under one linear filter"
                          : "; a .fits output holds them all, and --image takes one";
    if (*left_out.text)
        snprintf(notes[NOTE_LEFT_OUT], NOTE_BYTES, "the output leaves out %s%s", left_out.text,
                 why);
    for (int i = 0; i < choice->count && choice->only < 0; i++)
        if (images_fate(choice, i) == FATE_COPIED)
            images_name(&choice->images[i], &copied);
    if (*copied.text)
        snprintf(notes[NOTE_COPIED], NOTE_BYTES, "copied unfiltered: %s; --image filters one",
                 copied.text);
}

static conv_status take_file(open_job *job, conv_error *error) {
    const settings *request = job->setting->request;
    const image_format *format = job->file->format ? job->file->format : reader_format(job->reader);
    job->result->out_format = format;
    conv_status status =
        images_choose(job->reader, request->image, job->setting->executor->operation, format,
                      &job->choice, error);
    if (status == CONV_OK && job->setting->is_only_job)
        status = job_check_format(request, format, error);
    if (status != CONV_OK) {
        error_prefix(error, "%s", reader_name(job->file->input));
        return status;
    }
    write_history(job);
    for (int image = 0; image < job->choice.count; image++)
        if (images_fate(&job->choice, image) != FATE_LEFT_OUT)
            TRY(image_job_run(job, image, error));
    TRY(job_check_losses(job, error));
    TRY(writer_commit(job->writer, error));
    add_notes(job);
    return CONV_OK;
}

conv_status job_run(const file_job *file, const job_setting *setting, job_result *result,
                    conv_error *error) {
    *result = (job_result){0};
    open_job job = {
        .file = file, .setting = setting, .result = result, .replaces_input = replaces_input(file)};
    const operation *op = setting->executor->operation;
    reader_options options = {.memory = setting->executor->file_memory,
                              .any_order = op->rereads || op->size[AXIS_Z] > 1,
                              .axes = setting->request->axes};
    TRY(reader_open(file->input, options, &job.reader, error));
    conv_status status = take_file(&job, error);
    writer_close(job.writer);
    reader_close(job.reader);
    return status;
}
