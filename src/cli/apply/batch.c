#include "cli/apply/batch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/pool.h"
#include "cli/apply/job_list.h"
#include "cli/apply/journal.h"
#include "cli/apply/paths.h"
#include "cli/apply/summary.h"
#include "cli/chain.h"
#include "cli/command_line.h"
#include "cli/guess.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "io/metadata/spacing.h"
#include "io/reader.h"

typedef struct batch_state {
    const settings *request;
    conv_spacing spacing;  /* that was given */
    operation operation;   /* for all files, */
    operation_maker *make; /* unless each image needs its own */
    job_list list;
    batch_journal *journal;
    job_executor executor;
    progress bar; /* pausing it also guards the summary */
    batch_summary summary;
    bool *settled; /* for each job: it was skipped, is done or has failed for good */
    int skipped;
} batch_state;

static void describe(const file_job *file, const job_result *result) {
    const conv_report *report = &result->report;
    const conv_image *shape = &result->shape;
    char pages[32] = "";
    if (result->pages > 1)
        snprintf(pages, sizeof pages, ", %" PRId64 " pages", result->pages);
    print_note("%s: %" PRId64 "x%" PRId64 ", %d channel%s, %s%s", reader_name(file->input),
               shape->width, shape->height, shape->channels, plural(shape->channels),
               type_name(shape->type), pages);
    if (spacing_is_known(&result->spacing))
        print_note("  spacing %s", spacing_describe(&result->spacing).text);
    print_note("  back end %s, device %s", report->backend, report->device);
    print_note("  algorithm %s (%s)", report->algorithm, report->kernel);
    print_note("  setup %.2f ms, read %.2f ms, filter %.2f ms, write %.2f ms", report->setup_ms,
               report->read_ms, report->filter_ms, report->write_ms);
    print_note("  %" PRId64 " of %" PRId64 " pixel values clamped", report->clamped,
               result->colour_samples);
}

static void run_job(void *argument, int index) {
    batch_state *batch = argument;
    const file_job *file = &batch->list.jobs[index];
    if (batch->settled[index] || !batch->executor.context)
        return;
    job_setting setting = {batch->request, &batch->executor, batch->make,
                           batch->spacing, &batch->bar,      batch->list.count == 1};
    job_result result = {0};
    conv_error error;
    conv_status status = journal_begin_job(batch->journal, index, &error);
    if (status == CONV_OK) {
        status = job_run(file, &setting, &result, &error);
        journal_end_job(batch->journal, index, status);
    }
    batch->settled[index] =
        status != CONV_ERROR_MEMORY || batch->executor.workers == 1 || sink_is_stream(file->input);
    progress_advance(&batch->bar, batch->settled[index] - result.share_done, 0);
    if (!batch->settled[index])
        return;

    progress_pause(&batch->bar);
    if (status == CONV_OK) {
        summary_success(&batch->summary, file, &result);
        if (batch->request->verbose)
            describe(file, &result);
    } else {
        print_error("%s", error.message);
        summary_failure(&batch->summary, status);
    }
    progress_resume(&batch->bar);
}

static conv_status run_workers(batch_state *batch, conv_error *error) {
    TRY(job_list_make_folders(&batch->list, error));
    thread_pool *pool = pool_create(batch->executor.workers);
    if (!pool)
        return OUT_OF_MEMORY(error);
    pool_run(pool, batch->list.count, run_job, batch);
    pool_destroy(pool);
    return CONV_OK;
}

static int count_unsettled(const batch_state *batch) {
    return batch->list.count - batch->skipped - batch->summary.done - batch->summary.failed;
}

static conv_status run_unsettled(batch_state *batch, int most_workers, conv_error *error) {
    conv_status status =
        executor_open(&batch->executor, batch->make ? NULL : &batch->operation,
                      batch->request->context, count_unsettled(batch), most_workers, error);
    if (status == CONV_OK)
        status = run_workers(batch, error);
    executor_close(&batch->executor);
    return status;
}

static conv_status run_jobs(batch_state *batch, conv_error *error) {
    progress_start(&batch->bar, count_unsettled(batch));
    int most_workers = batch->operation.gives_means ? 1 : batch->list.count; /* lines keep order */
    conv_status status = run_unsettled(batch, most_workers, error);
    /* A file that is too large for a worker's share of the memory gets all of it. */
    while (status == CONV_OK && count_unsettled(batch) > 0)
        status = run_unsettled(batch, 1, error);
    progress_end(&batch->bar);
    return status;
}

/* One output that takes the options is enough. A job with no format yet takes its input's. */
static conv_status check_formats(const batch_state *batch, conv_error *error) {
    settings quality = {.quality = batch->request->quality},
             effort = {.effort = batch->request->effort};
    const settings *options[] = {&quality, &effort};
    for (int k = 0; k < 2; k++) {
        conv_status status = CONV_ERROR_ARGUMENT;
        for (int i = 0; i < batch->list.count && status != CONV_OK; i++) {
            const image_format *format = batch->list.jobs[i].format;
            status = format ? job_check_format(options[k], format, error) : CONV_OK;
        }
        TRY(status);
    }
    return CONV_OK;
}

/* A file that is its own output exists from the start, so only the journal knows if it is done. */
static conv_status skip_finished(batch_state *batch, conv_error *error) {
    TRY(journal_open(&batch->list, batch->request, batch->settled, &batch->journal, error));
    int replaced = 0, existing = 0;
    for (int i = 0; i < batch->list.count; i++) {
        const file_job *file = &batch->list.jobs[i];
        bool exists = batch->request->skip_existing && path_has_kind(file->output, S_IFREG) &&
                      !job_is_in_place(file);
        replaced += batch->settled[i];
        existing += exists;
        batch->settled[i] |= exists;
    }
    if (replaced > 0)
        print_note("skipping %d file%s that an unfinished batch has already filtered", replaced,
                   plural(replaced));
    if (existing > 0)
        print_note("skipping %d file%s whose output exists", existing, plural(existing));
    batch->skipped = replaced + existing;
    return CONV_OK;
}

static conv_status make_operation(batch_state *batch, operation_maker *make, conv_error *error) {
    TRY(chain_spacing(batch->request, &batch->spacing, error));
    conv_status status = make(batch->request, &batch->spacing, &batch->operation, error);
    if (status == CONV_OK && *batch->operation.remarks.note)
        print_note("%s", batch->operation.remarks.note);
    if (status != CONV_ERROR_SPACING || batch->request->spacing)
        return status;
    batch->make = make;
    return CONV_OK;
}

static conv_status check_output(const batch_state *batch, conv_error *error) {
    const settings *request = batch->request;
    if (!batch->operation.gives_means && !request->output)
        return FAIL(error, CONV_ERROR_ARGUMENT, "apply needs an output (-o), as in: %s",
                    guess_command(COMMAND_APPLY, request->words).text);
    if (batch->operation.gives_means &&
        (request->output || request->format || request->type != TYPE_NOT_GIVEN))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a mean is printed, so it takes no -o, --format or --type");
    return CONV_OK;
}

/* Every job reads the files of --with, so they must be the same for each. */
static conv_status check_side_inputs(const batch_state *batch, conv_error *error) {
    for (int k = 0; k < batch->operation.side_input_count; k++) {
        const char *path = batch->operation.side_inputs[k];
        bool is_stream = sink_is_stream(path);
        if (is_stream && (batch->list.count > 1 || strcmp(path, batch->list.jobs->input) == 0))
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "--with: %s can be read only once; save it as a file", reader_name(path));
        path_key key = path_key_of(path);
        for (int i = 0; i < batch->list.count && batch->list.count > 1; i++)
            if (strcmp(key.text, path_key_of(batch->list.jobs[i].output).text) == 0)
                return FAIL(error, CONV_ERROR_ARGUMENT,
                            "--with: %s would be replaced while other files still need it; move "
                            "it out of the batch",
                            path);
    }
    return CONV_OK;
}

static conv_status run_request(batch_state *batch, operation_maker *make, conv_error *error) {
    TRY(make_operation(batch, make, error));
    TRY(check_output(batch, error));
    TRY(job_list_make(batch->request, &batch->list, error));
    TRY(check_side_inputs(batch, error));
    TRY(check_formats(batch, error));
    batch->settled = calloc((size_t)batch->list.count, sizeof *batch->settled);
    if (!batch->settled)
        return OUT_OF_MEMORY(error);
    signals_protect_outputs();
    TRY(skip_finished(batch, error));
    TRY(run_jobs(batch, error));
    TRY(summary_conclude(&batch->summary, batch->request, error));
    return batch->list.unreadable ? CONV_ERROR_DATA : CONV_OK;
}

conv_status batch_run(const settings *request, operation_maker *make, conv_error *error) {
    batch_state batch = {.request = request};
    conv_status status = run_request(&batch, make, error);
    signals_ignore_interrupts();
    journal_close(batch.journal, status);
    operation_destroy(&batch.operation);
    free(batch.settled);
    job_list_release(&batch.list);
    return status;
}

conv_status batch_check(const settings *request, const char *command, const char *filter,
                        const char *example, conv_error *error) {
    bool has_input = request->operand_count > 0 || request->list_file;
    const char *missing = !request->filters.count && !request->formula ? filter
                          : !has_input                                 ? "an input"
                          : !request->output && !request->formula      ? "an output (-o)"
                                                                       : NULL;
    if (missing)
        return FAIL(error, CONV_ERROR_ARGUMENT, "%s needs %s, as in: %s", command, missing,
                    has_input ? guess_command(usage_find(command), request->words).text : example);
    if (request->nodata.source == NODATA_NONE && request->plan.missing)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--missing cannot go with --nodata none, under which nothing is missing");
    return check_device_choice(&request->context, error);
}
