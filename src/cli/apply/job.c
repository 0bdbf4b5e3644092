#include "cli/apply/job.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/numbers.h"
#include "cli/apply/samples.h"
#include "core/image.h"
#include "io/metadata/update.h"
#include "io/writer.h"

typedef struct open_job {
    const job *file;
    const job_setting *setting;
    job_result *result;
    image_reader *reader;
    image_writer *writer;
    const image_format *format; /* of the output */
    int64_t held;               /* the most that the reader and writer have needed */

    volume run;
    conv_image stored; /* the input's page as the reader gives it */
    double run_share;  /* of the file */

    /* Each belongs to the reads or to the writes, which may overlap. */
    bool watches_rounding, read_failed;
    bool page_is_open, write_failed;
} open_job;

static conv_status about_input(const open_job *work, conv_status status, conv_error *error) {
    if (status != CONV_OK)
        error_prefix(error, "%s", reader_name(work->file->input));
    return status;
}

/* ---- The callbacks of a run ---- */

static conv_status read_rows(void *user, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                             conv_error *error) {
    open_job *work = user;
    const conv_array *in = &work->run.in;
    int64_t page = work->run.first_page + z * in->items + item;
    conv_status status = samples_read(work->reader, &work->stored, page, y, rows, error);
    work->read_failed = status != CONV_OK;
    if (status == CONV_OK && work->watches_rounding && !samples_fit_floats(in, rows)) {
        work->watches_rounding = false;
        snprintf(work->result->notes[NOTE_ROUNDING], sizeof *work->result->notes,
                 "its %s samples are rounded to f32; %s", type_name(in->type),
                 format_holds_type(work->format, in->type) ? "--type same or --type f64 keeps them"
                                                           : "a .tif with --type same keeps them");
    }
    return status;
}

static void advance(void *user, double share_of_run) {
    open_job *work = user;
    const conv_array *out = &work->run.out;
    double pixels = (double)(out->width * out->height * out->depth * out->items);
    double share = fmin(share_of_run * work->run_share, 1 - work->result->share_done);
    work->result->share_done += share;
    progress_advance(work->setting->bar, share, share_of_run * pixels);
}

static conv_status write_rows(void *user, int64_t item, int64_t z, int64_t y,
                              const conv_image *rows, conv_error *error) {
    (void)item, (void)z;
    open_job *work = user;
    const conv_array *out = &work->run.out;
    const image_page *page = reader_page(work->reader);
    conv_image labelled = *rows;
    labelled.alpha = page->shape.alpha;
    conv_status status =
        work->page_is_open ? CONV_OK : writer_begin_page(work->writer, page, error);
    if (status == CONV_OK)
        status = writer_write(work->writer, &labelled, error);
    work->write_failed = status != CONV_OK;
    work->page_is_open = y + rows->height < out->height;
    if (!work->setting->executor->operation->advances)
        advance(work, (double)rows->height / (double)(out->height * out->depth * out->items));
    return status;
}

/* ---- Options that do not suit a file ---- */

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

/* In a batch, the option may be meant for the other files. */
static conv_status check_options_apply(const open_job *work, conv_error *error) {
    const settings *request = work->setting->request;
    const conv_array *in = &work->run.in;
    const char *idle = NULL;
    if (request->plan.missing && !in->has_nodata && in->alpha != CONV_ALPHA_MASK)
        idle = "--missing has no effect, since the file declares no missing samples; name them, as "
               "in --nodata nan or --nodata 0";
    else if (request->axes && reader_format(work->reader) != format_by_extension("npy"))
        idle = "--axes is for .npy arrays; other formats name their own axes";
    if (idle && work->setting->is_only_job)
        return FAIL(error, CONV_ERROR_ARGUMENT, "%s", idle);
    if (idle)
        snprintf(work->result->notes[NOTE_IDLE_OPTION], sizeof *work->result->notes, "%s", idle);
    return CONV_OK;
}

static conv_status check_depth(const open_job *work, conv_error *error) {
    int64_t pages = reader_contents(work->reader).pages;
    if (pages == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a 3-D filter needs a stack of pages, but this is a single picture; use a 2-D "
                    "filter%s",
                    reader_format(work->reader) == format_by_extension("npy")
                        ? ", or --axes ZYX if its last axis is not channels"
                        : "");
    if (work->run.stack.depth == 1)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "a 3-D filter runs along Z, but the file says that its %" PRId64
                    " pages are channels or time points; use a 2-D filter, or relabel the axes",
                    pages);
    return CONV_OK;
}

/* ---- A page, or a whole stack ---- */

/* Describes the run's arrays, and turns the reader's page into the output's. */
static conv_status describe_run(open_job *work, conv_error *error) {
    const settings *request = work->setting->request;
    const job_executor *executor = work->setting->executor;
    image_page *page = reader_page(work->reader);
    conv_array *in = &work->run.in, *out = &work->run.out;
    work->stored = page->shape;
    TRY(samples_describe_input(request, page, in, error));
    TRY(check_options_apply(work, error));
    if (executor->operation->size[AXIS_Z] > 1) {
        TRY(check_depth(work, error));
        in->depth = work->run.stack.depth;
        in->items = work->run.stack.z_step;
        metadata_cover_stack(&page->metadata, reader_contents(work->reader).pages);
    }
    /* A pipe cannot be opened again for a second try. */
    if (page->number == 0 && executor_is_cramped(executor, in) &&
        !sink_is_stream(work->file->input))
        return OUT_OF_MEMORY(error);

    *out = samples_describe_output(request, in, work->format, executor->operation->prefers_floats);
    int64_t origin[FILTER_AXES] = {0};
    if (executor->operation->resize)
        TRY(executor->operation->resize(executor->prepared, out, origin, error));
    samples_label_output(out, page);
    work->watches_rounding =
        request->type == TYPE_NOT_GIVEN && type_is_wide(in->type) && out->type == CONV_F32;
    if (request->strip)
        TRY(metadata_strip(&page->metadata, error));
    if (in->width == out->width && in->height == out->height && in->depth == out->depth)
        return CONV_OK;
    return metadata_move(&page->metadata, &page->shape, out->depth == in->depth ? 0 : out->depth,
                         origin, error);
}

static conv_status open_writer(open_job *work, conv_error *error) {
    const settings *request = work->setting->request;
    const conv_array *in = &work->run.in, *out = &work->run.out;
    image_contents contents = reader_contents(work->reader);
    contents.pages = contents.pages / in->depth * out->depth;
    if (out->depth != in->depth) {
        contents.stack.depth = out->depth;
        if (contents.stack.channel_step >= in->depth * in->items)
            contents.stack.channel_step = contents.stack.channel_step / in->depth * out->depth;
    }
    /* Of pages that differ, only the first one's growth is known. */
    int64_t page_samples = out->width * out->height * out->channels;
    double growth = (double)page_samples / (double)(in->width * in->height * in->channels);
    contents.samples = contents.pages_differ ? (int64_t)((double)contents.samples * fmax(growth, 1))
                                             : contents.pages * page_samples;
    writer_options options = {.format = work->format,
                              .contents = contents,
                              .quality = request->quality,
                              .effort = (compression_effort)request->effort,
                              .memory = work->setting->executor->file_memory};
    return writer_open(work->file->output, options, &work->writer, error);
}

static void add_run(open_job *work, const conv_report *run) {
    job_result *result = work->result;
    const conv_array *in = &work->run.in, *out = &work->run.out;
    if (result->pages == 0) {
        result->shape = work->stored;
        result->out_type = out->type;
    }
    result->pages += in->depth * in->items;
    result->colour_samples += out->width * out->height * out->depth * out->items *
                              (out->channels - (out->alpha != CONV_ALPHA_NONE));
    conv_report before = result->report, *sum = &result->report;
    *sum = *run;
    sum->setup_ms += before.setup_ms;
    sum->read_ms += before.read_ms;
    sum->filter_ms += before.filter_ms;
    sum->write_ms += before.write_ms;
    sum->clamped += before.clamped;
    sum->largest_error = fmax(sum->largest_error, before.largest_error);
}

/* Takes the reader's page, and the `count` - 1 after it that are like it. */
static conv_status take_pages(open_job *work, int64_t count, conv_error *error) {
    TRY(about_input(work, describe_run(work, error), error));
    if (!work->writer)
        TRY(open_writer(work, error));
    TRY(writer_begin_page(work->writer, reader_page(work->reader), error));
    work->page_is_open = true;
    work->held =
        max64(work->held, reader_memory_held(work->reader) + writer_memory_held(work->writer));
    TRY(about_input(work, executor_make_room(work->setting->executor, work->held, error), error));

    int64_t step = work->run.in.depth * work->run.in.items;
    work->run_share = (double)(step * image_row_samples(&work->stored) * work->stored.height) /
                      (double)reader_contents(work->reader).samples;
    for (; count > 0; count -= step, work->run.first_page += step) {
        conv_report report;
        conv_status status = executor_run(work->setting->executor, &work->run, &report, error);
        TRY(work->read_failed || work->write_failed ? status : about_input(work, status, error));
        add_run(work, &report);
    }
    return CONV_OK;
}

static conv_status take_each_page(open_job *work, conv_error *error) {
    for (bool found = true; found;) {
        work->run.first_page = reader_page_in_frame(work->reader);
        if (work->run.first_page != reader_page(work->reader)->number) /* a further frame */
            progress_lose_sight_of_end(work->setting->bar);
        TRY(take_pages(work, 1, error));
        TRY(reader_next_page(work->reader, &found, error));
    }
    return CONV_OK;
}

static conv_status take_file(open_job *work, conv_error *error) {
    work->format = work->file->format ? work->file->format : reader_format(work->reader);
    if (work->setting->is_only_job)
        TRY(about_input(work, job_check_format(work->setting->request, work->format, error),
                        error));
    image_contents contents = reader_contents(work->reader);
    work->run = (volume){.read = read_rows,
                         .write = write_rows,
                         .user = work,
                         .advance = advance,
                         .stack = contents.stack};
    if (work->setting->executor->operation->size[AXIS_Z] > 1) {
        TRY(reader_stack(work->reader, &work->run.stack, error));
        TRY(take_pages(work, contents.pages, error));
        TRY(reader_end_stack(work->reader, error));
    } else {
        TRY(take_each_page(work, error));
    }
    TRY(writer_commit(work->writer, error));
    const char *note = writer_note(work->writer);
    snprintf(work->result->notes[NOTE_METADATA], sizeof *work->result->notes, "%s",
             note ? note : "");
    return CONV_OK;
}

conv_status job_run(const job *file, const job_setting *setting, job_result *result,
                    conv_error *error) {
    *result = (job_result){0};
    open_job work = {.file = file, .setting = setting, .result = result};
    const operation *task = setting->executor->operation;
    reader_options options = {.memory = setting->executor->file_memory,
                              .any_order = task->rereads || task->size[AXIS_Z] > 1,
                              .axes = setting->request->axes};
    TRY(reader_open(file->input, options, &work.reader, error));
    conv_status status = take_file(&work, error);
    writer_close(work.writer);
    reader_close(work.reader);
    return status;
}
