#include "cli/apply/losses.h"

#include <sys/stat.h>
#include <unistd.h>

bool losses_are_final(const file_job *file) {
    struct stat in, out;
    bool has_input =
        (strcmp(file->input, "-") == 0 ? fstat(STDIN_FILENO, &in) : stat(file->input, &in)) == 0;
    return has_input && !sink_is_stream(file->output) && stat(file->output, &out) == 0 &&
           in.st_dev == out.st_dev && in.st_ino == out.st_ino;
}

static omissions list_left_out(const open_job *job) {
    omissions list = *reader_left_out(job->reader);
    for (int i = 0; i < job->choice.count; i++)
        if (images_fate(&job->choice, i) == FATE_LEFT_OUT)
            images_name(&job->choice.images[i], &list);
    return list;
}

conv_status losses_check(const open_job *job, conv_error *error) {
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

void losses_note(const open_job *job) {
    const image_choice *choice = &job->choice;
    const char *dropped = writer_note(job->writer);
    NOTE(job, NOTE_METADATA, "%s", dropped ? dropped : "");
    omissions left_out = list_left_out(job), copied = {""};
    const char *why = choice->count == 1 ? ""
                      : choice->format->holds & HOLDS_IMAGES
                          ? "; errors follow their image only under one linear filter"
                          : "; a .fits output holds them all, and --image takes one";
    if (*left_out.text)
        NOTE(job, NOTE_LEFT_OUT, "the output leaves out %s%s", left_out.text, why);
    for (int i = 0; i < choice->count && choice->only < 0; i++)
        if (images_fate(choice, i) == FATE_COPIED)
            images_name(&choice->images[i], &copied);
    if (*copied.text)
        NOTE(job, NOTE_COPIED, "copied unfiltered: %s; --image filters one", copied.text);
}
