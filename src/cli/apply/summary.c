#include "cli/apply/summary.h"

#include "cli/messages.h"
#include "io/reader.h"

#define NOTABLE_CLAMPED_SHARE 0.01

/* Whoever sharpens a picture means its overshoots to end at black and white. */
static bool is_clamping_meant(const job_result *result) {
    bool is_picture = result->out_format->is_picture || result->out_type == CONV_U8 ||
                      result->shape.channels >= 3;
    return result->clamping.is_expected && is_picture && result->out_type == result->shape.type;
}

void summary_success(batch_summary *summary, const file_job *file, const job_result *result) {
    summary->done++;
    summary->largest_error = fmax(summary->largest_error, result->report.largest_error);
    for (int kind = 0; kind < NOTE_KINDS; kind++) {
        shared_note *note = &summary->notes[kind];
        if (*result->notes[kind] && (note->files++ == 0 || file < note->first)) {
            note->first = file;
            snprintf(note->text, sizeof note->text, "%s", result->notes[kind]);
        }
    }
    if (is_clamping_meant(result))
        return;
    double clamped = (double)result->report.clamped / (double)result->colour_samples;
    summary->much_clamped += clamped > NOTABLE_CLAMPED_SHARE;
    if (clamped > summary->most_clamped) {
        summary->most_clamped = clamped;
        summary->most_clamped_job = file;
        summary->clamping = result->clamping;
        summary->clamped_from = result->shape.type;
        summary->clamped_to = result->out_type;
        summary->clamped_format = result->out_format;
    }
}

void summary_failure(batch_summary *summary, conv_status status) {
    summary->failed++;
    summary->misused += is_misuse(status);
    summary->mismatched += status == CONV_ERROR_MISMATCH;
}

static void print_shared(const shared_note *note) {
    char others[64] = "";
    if (note->files > 1)
        snprintf(others, sizeof others, " and %d more file%s", note->files - 1,
                 plural(note->files - 1));
    print_note("%s%s: %s", reader_name(note->first->input), others, note->text);
}

static const char *advise(const batch_summary *summary, const settings *request) {
    const type_facts *from = facts_of(summary->clamped_from), *to = facts_of(summary->clamped_to);
    bool narrows = from->highest > to->highest || from->lowest < to->lowest;
    if (narrows && request->plan.scale == 1 &&
        (request->scale_was_given || !summary->clamped_format->is_picture) &&
        summary->clamped_from == CONV_U16 && summary->clamped_to == CONV_U8)
        return "--scale 1/257 fits 16 bits into 8";
    if (summary->clamping.advice)
        return summary->clamping.advice;
    return narrows ? "--type does not rescale, but --scale and --bias do" : NULL;
}

typedef struct option_text {
    char text[128];
} option_text;

/* Viewers take 1 for white in a TIFF of floats, so a picture's 255 or 65535 must come down to that.
 */
static option_text ask_for_floats(const batch_summary *summary, const settings *request) {
    option_text options = {"--type f32"};
    const image_format *format = summary->clamped_format;
    conv_type levels = request->scale_was_given ? summary->clamped_to : summary->clamped_from;
    bool is_viewed = format == format_by_extension("tif") || !format_holds_type(format, CONV_F32);
    if (!is_viewed || (levels != CONV_U8 && levels != CONV_U16))
        return options;
    double white = type_full_scale(levels);
    int used = snprintf(options.text, sizeof options.text, "--type f32 --scale %g/%g",
                        request->plan.scale, white);
    if (request->plan.bias != 0)
        snprintf(options.text + used, sizeof options.text - (size_t)used, " --bias %g/%g",
                 request->plan.bias, white);
    return options;
}

static void note_clamping(const batch_summary *summary, const settings *request) {
    char others[64] = "", floats[256] = "";
    if (summary->much_clamped > 1)
        snprintf(others, sizeof others, ", and over 1%% in %d more file%s",
                 summary->much_clamped - 1, plural(summary->much_clamped - 1));
    const char *where = format_holds_type(summary->clamped_format, CONV_F32) ? "" : " in a .tif";
    if (summary->clamping.suits_floats)
        snprintf(floats, sizeof floats, "; %s keeps every value%s",
                 ask_for_floats(summary, request).text, where);
    const char *advice = advise(summary, request);
    print_note("%s: %.1f%% of the pixels were clamped to the output's range%s%s%s%s",
               reader_name(summary->most_clamped_job->input), 100 * summary->most_clamped, others,
               advice ? "; " : "", advice ? advice : "", floats);
}

conv_status summary_conclude(const batch_summary *summary, const settings *request,
                             conv_error *error) {
    for (int kind = 0; kind < NOTE_KINDS; kind++)
        if (summary->notes[kind].files > 0)
            print_shared(&summary->notes[kind]);
    if (summary->much_clamped > 0)
        note_clamping(summary, request);
    if (request->verify && summary->done > 0 && !summary->mismatched)
        print_note("verified: the largest error is %g", summary->largest_error);
    error->message[0] = '\0';
    if (summary->failed == 0)
        return CONV_OK;
    int files = summary->failed + summary->done;
    if (files > 1)
        error_format(error, "%d of %d files failed; %d written", summary->failed, files,
                     summary->done);
    return summary->mismatched         ? CONV_ERROR_MISMATCH
           : summary->misused == files ? CONV_ERROR_ARGUMENT
                                       : CONV_ERROR_DATA;
}
