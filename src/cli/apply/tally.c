#include "cli/apply/tally.h"

#include "cli/messages.h"
#include "io/reader.h"

#define NOTABLE_CLAMPED_SHARE 0.01

void tally_success(tally *total, const job *file, const job_result *result) {
    total->done++;
    total->largest_error = fmax(total->largest_error, result->report.largest_error);
    for (int kind = 0; kind < NOTE_KINDS; kind++) {
        shared_note *note = &total->notes[kind];
        if (*result->notes[kind] && (note->files++ == 0 || file < note->first)) {
            note->first = file;
            snprintf(note->text, sizeof note->text, "%s", result->notes[kind]);
        }
    }
    double clamped = (double)result->report.clamped / (double)result->colour_samples;
    total->much_clamped += clamped > NOTABLE_CLAMPED_SHARE;
    if (clamped > total->most_clamped) {
        total->most_clamped = clamped;
        total->most_clamped_job = file;
        total->clamped_from = result->shape.type;
        total->clamped_to = result->out_type;
    }
}

void tally_failure(tally *total, conv_status status) {
    total->failed++;
    total->misused += status == CONV_ERROR_ARGUMENT || status == CONV_ERROR_UNSUPPORTED;
    total->mismatched += status == CONV_ERROR_MISMATCH;
}

static void print_shared(const shared_note *note) {
    char others[64] = "";
    if (note->files > 1)
        snprintf(others, sizeof others, " and %d more file%s", note->files - 1,
                 plural(note->files - 1));
    print_note("%s%s: %s", reader_name(note->first->input), others, note->text);
}

static const char *advise(const tally *total, const settings *request, const operation *task) {
    const type_facts *from = facts_of(total->clamped_from), *to = facts_of(total->clamped_to);
    bool narrows = from->highest > to->highest || from->lowest < to->lowest;
    if (narrows && request->plan.scale == 1 && total->clamped_from == CONV_U16 &&
        total->clamped_to == CONV_U8)
        return "--scale 1/257 fits 16 bits into 8";
    if (task->clamping_advice)
        return task->clamping_advice;
    return narrows ? "--type does not rescale, but --scale and --bias do" : NULL;
}

static void note_clamping(const tally *total, const char *advice) {
    char others[64] = "";
    if (total->much_clamped > 1)
        snprintf(others, sizeof others, ", and over 1%% in %d more file%s", total->much_clamped - 1,
                 plural(total->much_clamped - 1));
    print_note("%s: %.1f%% of the pixels were clamped to the output's range%s; %s%s--type f32 "
               "keeps every value",
               reader_name(total->most_clamped_job->input), 100 * total->most_clamped, others,
               advice ? advice : "", advice ? ", and " : "");
}

conv_status tally_conclude(const tally *total, const settings *request, const operation *task,
                           conv_error *error) {
    for (int kind = 0; kind < NOTE_KINDS; kind++)
        if (total->notes[kind].files > 0)
            print_shared(&total->notes[kind]);
    if (total->much_clamped > 0)
        note_clamping(total, advise(total, request, task));
    if (request->verify && total->done > 0 && !total->mismatched)
        print_note("verified: the largest error is %g", total->largest_error);
    error->message[0] = '\0';
    if (total->failed == 0)
        return CONV_OK;
    int files = total->failed + total->done;
    if (files > 1)
        error_format(error, "%d of %d files failed; %d written", total->failed, files, total->done);
    return total->mismatched         ? CONV_ERROR_MISMATCH
           : total->misused == files ? CONV_ERROR_ARGUMENT
                                     : CONV_ERROR_DATA;
}
