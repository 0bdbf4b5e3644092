#include "cli/apply/batch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/pool.h"
#include "cli/apply/job_list.h"
#include "cli/apply/tally.h"
#include "cli/command_line.h"
#include "cli/messages.h"
#include "cli/signals.h"
#include "io/reader.h"

typedef struct batch {
    const settings *request;
    const operation *task;
    job_list list;
    workshop shop;
    progress bar; /* pausing it also guards the tally */
    tally total;
    bool is_one_file; /* before any were skipped */
    bool *settled;    /* for each job */
} batch;

static void describe(const job *file, const job_result *result) {
    const conv_report *report = &result->report;
    const conv_image *shape = &result->shape;
    char pages[32] = "";
    if (result->pages > 1)
        snprintf(pages, sizeof pages, ", %" PRId64 " pages", result->pages);
    print_note("%s: %" PRId64 "x%" PRId64 ", %d channel%s, %s%s", reader_name(file->input),
               shape->width, shape->height, shape->channels, plural(shape->channels),
               type_name(shape->type), pages);
    print_note("  back end %s, device %s", report->backend, report->device);
    print_note("  algorithm %s (%s)", report->algorithm, report->kernel);
    print_note("  setup %.2f ms, read %.2f ms, filter %.2f ms, write %.2f ms", report->setup_ms,
               report->read_ms, report->filter_ms, report->write_ms);
    print_note("  %" PRId64 " of %" PRId64 " pixel values clamped", report->clamped,
               result->colour_samples);
}

static void run_job(void *argument, int index) {
    batch *work = argument;
    const job *file = &work->list.jobs[index];
    if (work->settled[index] || !work->shop.prepared)
        return;
    job_setting setting = {work->request, &work->shop, &work->bar, work->is_one_file};
    job_result result;
    conv_error error;
    conv_status status = job_run(file, &setting, &result, &error);
    work->settled[index] =
        status != CONV_ERROR_MEMORY || work->shop.workers == 1 || sink_is_stream(file->input);
    progress_advance(&work->bar, work->settled[index] - result.share_done, 0);
    if (!work->settled[index])
        return;

    progress_pause(&work->bar);
    if (status == CONV_OK) {
        tally_success(&work->total, file, &result);
        if (work->request->verbose)
            describe(file, &result);
    } else {
        print_error("%s", error.message);
        tally_failure(&work->total, status);
    }
    progress_resume(&work->bar);
}

static conv_status run_workers(batch *work, conv_error *error) {
    TRY(job_list_make_folders(&work->list, error));
    thread_pool *pool = pool_create(work->shop.workers);
    if (!pool)
        return OUT_OF_MEMORY(error);
    pool_run(pool, work->list.count, run_job, work);
    pool_destroy(pool);
    return CONV_OK;
}

static int count_unsettled(const batch *work) {
    return work->list.count - work->total.done - work->total.failed;
}

static conv_status run_unsettled(batch *work, int most_workers, conv_error *error) {
    conv_status status = workshop_open(&work->shop, work->task, work->request->context,
                                       count_unsettled(work), most_workers, error);
    if (status == CONV_OK)
        status = run_workers(work, error);
    workshop_close(&work->shop);
    return status;
}

static conv_status run_jobs(batch *work, conv_error *error) {
    progress_start(&work->bar, work->list.count);
    conv_status status = run_unsettled(work, work->list.count, error);
    /* A file that is too large for a worker's share of the memory gets all of it. */
    while (status == CONV_OK && count_unsettled(work) > 0)
        status = run_unsettled(work, 1, error);
    progress_end(&work->bar);
    return status;
}

/* One output that takes the options is enough. A job with no format yet takes its input's. */
static conv_status check_formats(const batch *work, conv_error *error) {
    settings quality = {.quality = work->request->quality},
             effort = {.effort = work->request->effort};
    const settings *wishes[] = {&quality, &effort};
    for (int k = 0; k < 2; k++) {
        conv_status status = CONV_ERROR_ARGUMENT;
        for (int i = 0; i < work->list.count && status != CONV_OK; i++) {
            const image_format *format = work->list.jobs[i].format;
            status = format ? job_check_format(wishes[k], format, error) : CONV_OK;
        }
        TRY(status);
    }
    return CONV_OK;
}

static conv_status run_request(batch *work, conv_error *error) {
    TRY(job_list_make(work->request, &work->list, error));
    TRY(check_formats(work, error));
    work->is_one_file = work->list.count == 1;
    int skipped = work->request->skip_existing ? job_list_drop_finished(&work->list) : 0;
    if (skipped > 0)
        print_note("skipping %d file%s whose output exists", skipped, plural(skipped));
    work->settled = calloc((size_t)work->list.count + 1, sizeof *work->settled);
    if (!work->settled)
        return OUT_OF_MEMORY(error);
    signals_protect_outputs();
    TRY(run_jobs(work, error));
    TRY(tally_conclude(&work->total, work->request, work->task, error));
    return work->list.unreadable ? CONV_ERROR_DATA : CONV_OK;
}

conv_status batch_run(const settings *request, const operation *task, conv_error *error) {
    batch work = {.request = request, .task = task};
    conv_status status = run_request(&work, error);
    free(work.settled);
    job_list_release(&work.list);
    return status;
}

conv_status batch_check(const settings *request, const char *command, const char *filter,
                        const char *example, conv_error *error) {
    bool has_input = request->operand_count > 0 || request->list_file;
    const char *missing = !request->filters.count ? filter
                          : !has_input            ? "an input"
                          : !request->output      ? "an output (-o)"
                                                  : NULL;
    if (missing)
        return FAIL(error, CONV_ERROR_ARGUMENT, "%s needs %s, as in: %s", command, missing,
                    example);
    if (request->nodata.source == NODATA_NONE && request->plan.missing)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "--missing cannot go with --nodata none, under which nothing is missing");
    return check_device_choice(&request->context, error);
}
