#include "cli/apply/image_job.h"

#include "base/numbers.h"
#include "cli/apply/crop.h"
#include "cli/apply/description.h"
#include "cli/apply/losses.h"
#include "cli/apply/means.h"
#include "cli/apply/samples.h"
#include "cli/apply/side_inputs.h"
#include "cli/apply/spacing.h"
#include "core/image.h"
#include "io/metadata/fits_beam.h"

static conv_status about_input(const open_job *job, conv_status status, conv_error *error) {
    if (status != CONV_OK && job->choice.count > 1)
        error_prefix(error, "%s, image %d", reader_name(job->file->input),
                     job->choice.images[job->current_image].number);
    else if (status != CONV_OK)
        error_prefix(error, "%s", reader_name(job->file->input));
    return status;
}

static void advance(void *user, double share_of_run) {
    const image_job *image = user;
    const conv_array *out = &image->stream.run.out;
    job_result *result = image->job->result;
    double pixels = (double)(out->width * out->height * out->depth * out->items);
    double share = fmin(share_of_run * image->run_share, 1 - result->share_done);
    result->share_done += share;
    progress_advance(image->job->setting->bar, share, share_of_run * pixels);
}

/* ---- A page, or a whole stack ---- */

static conv_status open_writer(open_job *job, const row_stream *stream, conv_error *error) {
    const settings *request = job->setting->request;
    const conv_array *in = &stream->run.in, *out = &stream->run.out;
    image_contents contents = reader_contents(job->reader);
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
    contents.pages *= row_stream_page_factor(stream);
    writer_options options = {.format = job->choice.format,
                              .contents = contents,
                              .quality = request->quality,
                              .effort = (compression_effort)request->effort,
                              .memory = job->executor->file_memory};
    return writer_open(job->file->output, options, &job->writer, error);
}

static void add_run(const image_job *image, const conv_report *run) {
    job_result *result = image->job->result;
    const row_stream *stream = &image->stream;
    const conv_array *in = &stream->run.in, *out = &stream->run.out;
    if (result->pages == 0) {
        result->shape = stream->stored;
        result->spacing = stream->run.spacing;
        result->clamping = image->operation->clamping;
        result->out_type = stream->page.shape.type;
    }
    result->pages += in->depth * in->items;
    result->colour_samples +=
        out->width * out->height * out->depth * out->items * array_colours(out);
    conv_report before = result->report, *sum = &result->report;
    *sum = *run;
    sum->setup_ms += before.setup_ms;
    sum->read_ms += before.read_ms;
    sum->filter_ms += before.filter_ms;
    sum->write_ms += before.write_ms;
    sum->clamped += before.clamped;
    sum->largest_error = fmax(sum->largest_error, before.largest_error);
}

static conv_status run_once(image_job *image, conv_error *error) {
    volume *run = &image->stream.run;
    if (!runs_operation(image))
        return crop_run(run, &image->grid, error);
    if (image->fate == FATE_PROPAGATED)
        TRY(noise_begin_run(&image->noise, run, error));
    conv_report report;
    side_inputs_join(image->job, run);
    TRY(image->operation->gives_means ? means_run(image->job, run, &report, error)
                                      : executor_run(image->job->executor, run, &report, error));
    if (image->fate == FATE_FILTERED)
        add_run(image, &report);
    return CONV_OK;
}

static conv_status begin_output(open_job *job, row_stream *stream, conv_error *error) {
    if (!job->writer)
        TRY(open_writer(job, stream, error));
    stream->writer = job->writer;
    TRY(writer_begin_page(job->writer, &stream->page, error));
    stream->page_is_open = true;
    return losses_check(job, error);
}

/* Takes the reader's page, and the `count` - 1 after it that are like it. */
static conv_status take_pages(image_job *image, int64_t count, conv_error *error) {
    open_job *job = image->job;
    row_stream *stream = &image->stream;
    volume *run = &stream->run;
    TRY(about_input(job, describe_run(image, error), error));
    if (!image->operation->gives_means)
        TRY(begin_output(job, stream, error));
    job->held = max64(job->held, reader_memory_held(job->reader) +
                                     (job->writer ? writer_memory_held(job->writer) : 0) +
                                     side_inputs_memory(job) + row_stream_memory(stream));
    TRY(about_input(job, executor_make_room(job->executor, job->held, error), error));

    int64_t step = run->in.depth * run->in.items;
    image->run_share = (double)(step * image_row_samples(&stream->stored) * stream->stored.height) /
                       (double)reader_contents(job->reader).samples / job->choice.count;
    for (; count > 0; count -= step, run->first_page += step) {
        conv_status status = run_once(image, error);
        TRY(stream->read_failed || stream->write_failed || side_inputs_have_failed(job)
                ? status
                : about_input(job, status, error));
        job->pages += run->out.depth * run->out.items * row_stream_page_factor(stream);
    }
    return CONV_OK;
}

static conv_status take_image(image_job *image, conv_error *error) {
    open_job *job = image->job;
    volume *run = &image->stream.run;
    if (image->is_stack) {
        TRY(reader_stack(job->reader, &run->stack, error));
        TRY(take_pages(image, reader_contents(job->reader).pages, error));
        return reader_end_stack(job->reader, error);
    }
    run->stack = reader_contents(job->reader).stack;
    for (bool found = true; found;) {
        run->first_page = reader_page_in_frame(job->reader);
        if (run->first_page != reader_page(job->reader)->number) /* a further frame */
            progress_lose_sight_of_end(job->setting->bar);
        if (image->fate == FATE_FILTERED && reader_page(job->reader)->number > 0)
            TRY(about_input(job, spacing_follow(job, error), error));
        TRY(take_pages(image, 1, error));
        TRY(reader_next_page(job->reader, &found, error));
    }
    return CONV_OK;
}

/* ---- What must be known before the first page ---- */

static conv_status turn_to_image(open_job *job, int image, conv_error *error) {
    job->current_image = image;
    return reader_seek_image(job->reader, image, error);
}

conv_status image_job_turn(open_job *job, int index, conv_error *error) {
    TRY(turn_to_image(job, index, error));
    TRY(about_input(job, spacing_follow(job, error), error));
    return about_input(job, side_inputs_turn(job, error), error);
}

/* Widens the beam in the header of the reader's image. */
static void follow_beam(image_job *image) {
    const operation *op = image->operation;
    image_metadata *metadata = &reader_page(image->job->reader)->metadata;
    if (op->response.changes_unit)
        return;
    double covariance[3];
    bool is_gaussian =
        fits_beam_matters(metadata) && op->is_gaussian && op->is_gaussian(op, covariance);
    if (!fits_beam_blur(metadata, is_gaussian ? covariance : NULL, &image->beam_factor) &&
        !image->stream.noise)
        NOTE(image->job, NOTE_UNIT,
             "its values are per beam, and the header does not give the output's beam; conv "
             "updates both only for a Gaussian blur, given one BMAJ and BMIN and the pixels' size");
}

/* An integer output gives up one of its values for missing samples only if there are any. */
static conv_status study_holes(image_job *image, conv_error *error) {
    const open_job *job = image->job;
    int type = image->request->type;
    conv_array in = samples_as_stored(reader_page(job->reader));
    if (type == TYPE_NOT_GIVEN || type == TYPE_SAME || type_is_float((conv_type)type) ||
        image->request->nodata.source != NODATA_DECLARED || !in.has_nodata || !isnan(in.nodata) ||
        reader_contents(job->reader).pages_differ)
        return CONV_OK;
    bool found;
    TRY(samples_find_holes(job->reader, &in, NULL, NULL, &found, error));
    image->lacks_holes = !found;
    return CONV_OK;
}

/* Errors and flags follow what was, or will be, done to their measurement. The reader is on that.
 */
static conv_status study_measurement(image_job *image, int64_t *depth, conv_error *error) {
    const open_job *job = image->job;
    const value_path *path = &image->stream.path;
    follow_beam(image);
    TRY(about_input(job, describe_measurement(image, reader_page(job->reader), error), error));
    conv_array in = path->input.from;
    *depth = in.depth = image->is_stack ? reader_contents(job->reader).stack.depth : 1;
    TRY(about_input(job, describe_grid(image, &in, error), error));
    image->stream.watches_rounding = false;
    if (image->fate != FATE_PROPAGATED)
        return CONV_OK;
    image->noise.scale = path->scale;
    image->noise.executor = job->executor;
    image->stream.noise = &image->noise;
    image->stream.run.kind = RUN_VARIANCES;
    return noise_open(&image->noise, job->reader, &in, error);
}

static conv_status start_image(image_job *image, int index, conv_error *error) {
    open_job *job = image->job;
    const image_entry *entry = &job->choice.images[index];
    int64_t depth = 1;
    bool has_subject = image->fate == FATE_PROPAGATED || image->fate == FATE_CUT;
    if (image->fate != FATE_COPIED)
        TRY(image_job_turn(job, has_subject ? entry->subject : index, error));
    image->is_stack = operation_takes_stacks(image->operation) && image->fate != FATE_COPIED;
    image->noise.role = entry->role;
    if (has_subject)
        TRY(study_measurement(image, &depth, error));
    TRY(turn_to_image(job, index, error));
    if (image->fate == FATE_CUT && reader_contents(job->reader).stack.depth != depth) {
        image->is_stack = false; /* one page of flags serves a whole cube */
        image->grid.origin[AXIS_Z] = image->grid.growth[AXIS_Z] = 0;
        image->grid.step[AXIS_Z] = 1;
    }
    if (runs_operation(image))
        follow_beam(image);
    image->stream.is_black =
        image->operation->response.changes_unit && image->request->type == TYPE_NOT_GIVEN &&
        !image->request->scale_was_given && !format_holds_type(job->choice.format, CONV_F32);
    return image->fate == FATE_FILTERED ? study_holes(image, error) : CONV_OK;
}

static void add_notes(const image_job *image) {
    const open_job *job = image->job;
    const row_stream *stream = &image->stream;
    conv_type type = stream->stored.type;
    job->result->report.clamped += stream->counts.clamped;
    if (stream->has_rounded)
        NOTE(job, NOTE_ROUNDING, "its %s samples are rounded to f32; %s", type_name(type),
             format_holds_type(job->choice.format, type) ? "--type same or --type f64 keeps them"
                                                         : "a .tif with --type same keeps them");
    if (stream->is_black)
        NOTE(job, NOTE_ROUNDING,
             "the results are rounded to whole numbers near 0, which look black; --scale %.0f "
             "makes 1 white, and a .tif holds them as floats",
             type_full_scale(stream->results.type));
    if (stream->counts.lost)
        NOTE(job, NOTE_HOLES, "%s cannot mark missing samples, so they are 0; .tif can",
             job->choice.format->name);
}

conv_status image_job_run(open_job *job, int index, conv_error *error) {
    image_job image = {.job = job,
                       .request = job->setting->request,
                       .operation = job->executor->operation,
                       .fate = images_fate(&job->choice, index),
                       .beam_factor = 1,
                       .grid = SAME_GRID};
    image.stream =
        (row_stream){.run = {.read = row_stream_read,
                             .write = row_stream_write,
                             .user = &image.stream,
                             .advance = advance,
                             .name = reader_name(job->file->input),
                             .note = job->result->notes[NOTE_RUN]},
                     .reader = job->reader,
                     .follows_writes = !image.operation->advances || image.fate != FATE_FILTERED};
    conv_status status = start_image(&image, index, error);
    if (status == CONV_OK)
        status = take_image(&image, error);
    add_notes(&image);
    noise_close(&image.noise);
    scratch_close(&image.stream.waiting);
    value_path_release(&image.stream.path);
    return status;
}
