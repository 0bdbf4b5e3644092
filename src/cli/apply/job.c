#include "cli/apply/job.h"

#include <math.h>

#include "core/image.h"
#include "io/reader.h"
#include "io/writer.h"

typedef struct open_job {
    const job *file;
    const job_settings *settings;
    image_reader *reader;
    image_writer *writer;
    progress *bar;
    job_result *result;
    double share_per_sample;
    bool read_failed, write_failed; /* apart, since a read may overlap a write */
} open_job;

static conv_status read_rows(void *user, int64_t y, const conv_image *rows, conv_error *error) {
    open_job *work = user;
    conv_status status = reader_read(work->reader, y, rows, error);
    work->read_failed = status != CONV_OK;
    return status;
}

static conv_status write_rows(void *user, int64_t y, const conv_image *rows, conv_error *error) {
    (void)y;
    open_job *work = user;
    double share = work->share_per_sample * (double)(image_row_samples(rows) * rows->height);
    conv_status status = writer_write(work->writer, rows, error);
    work->write_failed = status != CONV_OK;
    work->result->share_done += share;
    progress_advance(work->bar, share, rows->width * rows->height);
    return status;
}

static void add_page(job_result *result, const conv_image *shape, const conv_report *page) {
    int colours = shape->channels - (shape->alpha != CONV_ALPHA_NONE);
    result->colour_samples += shape->width * shape->height * colours;
    conv_report *sum = &result->report;
    if (result->pages++ == 0) {
        result->shape = *shape;
        *sum = *page;
        return;
    }
    sum->setup_ms += page->setup_ms;
    sum->read_ms += page->read_ms;
    sum->filter_ms += page->filter_ms;
    sum->write_ms += page->write_ms;
    sum->clamped += page->clamped;
    sum->largest_error = fmax(sum->largest_error, page->largest_error);
}

static conv_status filter_page(open_job *work, conv_error *error) {
    const image_page *in = reader_page(work->reader);
    image_page out = *in;
    if (work->settings->converts && work->settings->type != in->shape.type) {
        out.shape.type = work->settings->type;
        out.metadata.white_level = 0;
    }
    TRY(writer_begin_page(work->writer, &out, error));
    conv_report report;
    conv_status status = conv_run_rows(work->settings->plan, &in->shape, out.shape.type, read_rows,
                                       write_rows, work, &report, error);
    if (status == CONV_OK)
        add_page(work->result, &in->shape, &report);
    else if (!work->read_failed && !work->write_failed)
        error_prefix(error, "%s", reader_name(work->file->input));
    return status;
}

static conv_status filter_pages(open_job *work, conv_error *error) {
    image_contents contents = reader_contents(work->reader);
    writer_options options = {
        .format = work->file->format ? work->file->format : reader_format(work->reader),
        .contents = contents,
        .quality = work->settings->quality,
    };
    if (options.quality && !work->file->format && !options.format->has_quality)
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "%s: --quality is for JPEG, but the output keeps the format %s; add --format jpg",
            reader_name(work->file->input), options.format->name);
    TRY(writer_open(work->file->output, options, &work->writer, error));
    work->share_per_sample = 1 / (double)contents.samples;
    for (bool found = true; found;) {
        TRY(filter_page(work, error));
        TRY(reader_next_page(work->reader, &found, error));
    }
    return writer_commit(work->writer, error);
}

conv_status job_run(const job *file, const job_settings *settings, progress *bar,
                    job_result *result, conv_error *error) {
    *result = (job_result){0};
    open_job work = {.file = file, .settings = settings, .bar = bar, .result = result};
    reader_options options = {.memory = settings->memory, .any_order = settings->wraps};
    TRY(reader_open(file->input, options, &work.reader, error));
    conv_status status = filter_pages(&work, error);
    writer_close(work.writer);
    reader_close(work.reader);
    return status;
}
