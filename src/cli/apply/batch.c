#include "cli/apply/batch.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/machine.h"
#include "base/numbers.h"
#include "base/pool.h"
#include "cli/messages.h"
#include "core/image.h"
#include "io/reader.h"

#define NOTABLE_CLAMPED_SHARE 0.01

/* What the jobs came to. */
typedef struct tally {
    int done, failed, misused, mismatched; /* the last two are among the failed */
    int much_clamped;
    double most_clamped; /* share */
    const job *most_clamped_job;
    conv_type most_clamped_type;
    double largest_error;
} tally;

typedef struct batch {
    const job_list *list;
    const batch_options *options;
    progress bar; /* pausing it also guards the tally */
    tally total;
    bool *settled; /* for each job */
    int workers;
    job_settings settings;
} batch;

static void describe(const job *file, const job_result *result) {
    const conv_report *report = &result->report;
    const conv_image *shape = &result->shape;
    char pages[32] = "";
    if (result->pages > 1)
        snprintf(pages, sizeof pages, ", %" PRId64 " pages", result->pages);
    print_note("%s: %" PRId64 "x%" PRId64 ", %d channel%s, %s%s", reader_name(file->input),
               shape->width, shape->height, shape->channels, shape->channels == 1 ? "" : "s",
               type_name(shape->type), pages);
    print_note("  back end %s, device %s", report->backend, report->device);
    print_note("  algorithm %s (%s)", report->algorithm, report->kernel);
    print_note("  setup %.2f ms, read %.2f ms, filter %.2f ms, write %.2f ms", report->setup_ms,
               report->read_ms, report->filter_ms, report->write_ms);
    print_note("  %" PRId64 " of %" PRId64 " pixel values clamped", report->clamped,
               result->colour_samples);
}

static void count_success(tally *total, const job *file, const job_result *result) {
    total->done++;
    total->largest_error = fmax(total->largest_error, result->report.largest_error);
    double clamped = (double)result->report.clamped / (double)result->colour_samples;
    total->much_clamped += clamped > NOTABLE_CLAMPED_SHARE;
    if (clamped > total->most_clamped) {
        total->most_clamped = clamped;
        total->most_clamped_job = file;
        total->most_clamped_type = result->shape.type;
    }
}

static void run_job(void *argument, int index) {
    batch *work = argument;
    const job *file = &work->list->jobs[index];
    if (work->settled[index])
        return;
    job_result result;
    conv_error error;
    conv_status status = job_run(file, &work->settings, &work->bar, &result, &error);
    work->settled[index] = status != CONV_ERROR_MEMORY || work->workers == 1;
    progress_advance(&work->bar, work->settled[index] - result.share_done, 0);
    if (!work->settled[index])
        return;

    progress_pause(&work->bar);
    if (status == CONV_OK) {
        count_success(&work->total, file, &result);
        if (work->options->verbose)
            describe(file, &result);
    } else {
        print_error("%s", error.message);
        work->total.failed++;
        work->total.misused += status == CONV_ERROR_ARGUMENT || status == CONV_ERROR_UNSUPPORTED;
        work->total.mismatched += status == CONV_ERROR_MISMATCH;
    }
    progress_resume(&work->bar);
}

static conv_status run_with_context(batch *work, conv_context *context, conv_error *error) {
    conv_plan_options options = work->options->plan;
    options.expected_runs = max64(work->list->count / work->workers, 1);
    TRY(conv_plan_create(context, work->options->filter, &options, &work->settings.plan, error));
    thread_pool *pool = pool_create(work->workers);
    conv_status status = pool ? job_list_make_folders(work->list, error) : OUT_OF_MEMORY(error);
    if (status == CONV_OK)
        pool_run(pool, work->list->count, run_job, work);
    pool_destroy(pool);
    conv_plan_destroy(work->settings.plan);
    return status;
}

/* Decoding and encoding take most of the time and use one thread a file, so files get the threads
 * first. The workers divide the memory, and share any threads that are left. */
static conv_status run_unsettled(batch *work, int most_workers, conv_error *error) {
    conv_context_options options = work->options->context;
    int threads = options.threads ? options.threads : machine_cores();
    int64_t memory = options.memory ? options.memory : machine_memory() / 2;
    work->workers = (int)max64(min64(min64(threads, machine_cores()), most_workers), 1);
    options.threads = threads - work->workers + 1;
    options.memory = work->settings.memory = divide_up(memory, work->workers);
    conv_context *context;
    TRY(conv_context_create(&options, &context, error));
    conv_status status = run_with_context(work, context, error);
    conv_context_destroy(context);
    return status;
}

static void note_clamping(const tally *total, const batch_options *options) {
    char others[64] = "";
    if (total->much_clamped > 1)
        snprintf(others, sizeof others, ", and over 1%% in %d more file%s", total->much_clamped - 1,
                 total->much_clamped == 2 ? "" : "s");
    bool narrows = total->most_clamped_type == CONV_U16 && options->job.converts &&
                   options->job.type == CONV_U8;
    const char *for_brightness = narrows                   ? "--scale 1/257 fits 16 bits into 8"
                                 : options->plan.normalize ? "--scale lowers the brightness"
                                                           : "--normalize keeps the brightness";
    print_note("%s: %.1f%% of the pixels were clamped to the output's range%s; %s, --bias lifts "
               "negative values, and --type f32 keeps every value",
               reader_name(total->most_clamped_job->input), 100 * total->most_clamped, others,
               for_brightness);
}

static conv_status conclude(const batch *work, conv_error *error) {
    const tally *total = &work->total;
    if (total->much_clamped > 0)
        note_clamping(total, work->options);
    if (work->options->plan.verify != CONV_VERIFY_NONE && total->done > 0 && !total->mismatched)
        print_note("verified: the largest error is %g", total->largest_error);
    error->message[0] = '\0';
    if (total->failed == 0)
        return work->list->unreadable ? CONV_ERROR_DATA : CONV_OK;
    if (work->list->count > 1)
        error_format(error, "%d of %d files failed; %d written", total->failed, work->list->count,
                     total->done);
    return total->mismatched                     ? CONV_ERROR_MISMATCH
           : total->misused == work->list->count ? CONV_ERROR_ARGUMENT
                                                 : CONV_ERROR_DATA;
}

conv_status batch_run(const job_list *list, const batch_options *options, conv_error *error) {
    batch work = {.list = list, .options = options, .settings = options->job};
    work.settled = calloc((size_t)list->count + 1, sizeof *work.settled);
    if (!work.settled)
        return OUT_OF_MEMORY(error);
    progress_start(&work.bar, list->count);
    conv_status status = run_unsettled(&work, list->count, error);
    /* A file too large for a worker's share of the memory gets all of it. */
    if (status == CONV_OK && work.total.done + work.total.failed < list->count)
        status = run_unsettled(&work, 1, error);
    progress_end(&work.bar);
    free(work.settled);
    return status == CONV_OK ? conclude(&work, error) : status;
}
