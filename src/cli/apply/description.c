#include "cli/apply/description.h"

#include "cli/apply/checks.h"
#include "cli/apply/samples.h"
#include "cli/apply/side_inputs.h"
#include "io/metadata/update.h"

conv_status describe_measurement(image_job *image, image_page *page, conv_error *error) {
    open_job *job = image->job;
    value_path *path = &image->stream.path;
    conv_array in;
    TRY(samples_describe_input(image->request, page, &in, error));
    TRY(check_options_apply(job, &in, error));
    in.has_nodata &= !(image->lacks_holes && isnan(in.nodata));
    value_request request = {image->request,     image->operation,
                             job->choice.format, job->file->output,
                             image->beam_factor, .side_inputs = job->side_input_traits};
    TRY(side_inputs_align(job, &in, &request.colours, error));
    request.colours *= (int)max64(image->operation->results, 1);
    if (image->request->strip)
        TRY(metadata_strip(&page->metadata, error));
    TRY(value_path_copy(path, page, &in, error));
    TRY(value_path_filter(path, &request, page, error));
    if (*path->note)
        NOTE(job, NOTE_VALUES, "%s", path->note);
    if (image->operation->response.changes_unit && metadata_forget_unit(&page->metadata) &&
        !image->operation->gives_means)
        NOTE(job, NOTE_UNIT, "the output declares no unit, since a formula may change it");
    if (path->loses_meaning)
        omissions_add(&job->losses, "its calibration");
    if (page->metadata.had_class_codes)
        omissions_add(&job->losses, "its palette's codes, which become colours");
    image->stream.watches_rounding = image->request->type == TYPE_NOT_GIVEN &&
                                     type_is_wide(in.type) && path->output.to.type == CONV_F32;
    return CONV_OK;
}

/* Errors, flags, and images that are only copied. --nodata and --type are not for them. */
static conv_status describe_companion(image_job *image, image_page *page, conv_error *error) {
    conv_array in = samples_as_stored(page);
    if (image->request->strip)
        TRY(metadata_strip(&page->metadata, error));
    TRY(value_path_copy(&image->stream.path, page, &in, error));
    if (image->fate != FATE_PROPAGATED)
        return CONV_OK;
    bool is_precise = in.type == CONV_F64 || image->request->type == CONV_F64;
    return value_path_widen(&image->stream.path, is_precise ? CONV_F64 : CONV_F32, page, error);
}

conv_status describe_grid(image_job *image, const conv_array *in, conv_error *error) {
    const operation *op = image->operation;
    if (!op->resize)
        return CONV_OK;
    conv_array out = *in;
    image->grid = op->grid;
    return op->resize(image->job->executor->prepared, &out, image->grid.origin, error);
}

/* Describes the channels that a formula adds to the output's page. */
static conv_status describe_channels(image_job *image, image_page *page, conv_error *error) {
    const value_path *path = &image->stream.path;
    int factor = array_colours(&path->output.to) / array_colours(&path->input.to);
    image->stream.results = page->shape;
    if (factor == 1)
        return CONV_OK;
    if (page->number == 0)
        image->pages_channels = image->job->choice.format == format_by_extension("tif") &&
                                page->shape.alpha == CONV_ALPHA_NONE &&
                                metadata_pages_channels(&page->metadata);
    TRY(metadata_multiply_channels(&page->metadata, &page->shape, factor, image->pages_channels,
                                   error));
    if (image->pages_channels)
        page->shape.channels = 1;
    return CONV_OK;
}

conv_status describe_run(image_job *image, conv_error *error) {
    const open_job *job = image->job;
    row_stream *stream = &image->stream;
    image_page *page = reader_page(job->reader);
    conv_array *in = &stream->run.in, *out = &stream->run.out;
    stream->stored = page->shape;
    if (image->is_stack) {
        TRY(check_depth(job, stream->run.stack.depth, error));
        metadata_cover_stack(&page->metadata, reader_contents(job->reader).pages);
    }
    TRY(image->fate == FATE_FILTERED ? describe_measurement(image, page, error)
                                     : describe_companion(image, page, error));
    *in = stream->path.input.to;
    in->depth = image->is_stack ? stream->run.stack.depth : 1;
    in->items = image->is_stack ? stream->run.stack.z_step : 1;
    /* A pipe cannot be opened again for a second try. */
    if (page->number == 0 && executor_is_cramped(job->executor, in) &&
        !sink_is_stream(job->file->input))
        return OUT_OF_MEMORY(error);

    if (image->fate == FATE_FILTERED)
        TRY(describe_grid(image, in, error));
    *out = stream->path.output.from;
    out->width = grid_extent(&image->grid, AXIS_X, in->width);
    out->height = grid_extent(&image->grid, AXIS_Y, in->height);
    out->depth = grid_extent(&image->grid, AXIS_Z, in->depth);
    out->items = in->items;
    stream->run.encoding = stream->path.encoding;
    stream->run.spacing = job->spacing;
    samples_label_output(&stream->path.output.to, page);
    page->shape.width = out->width;
    page->shape.height = out->height;
    if (runs_operation(image))
        page->metadata.history = job->history;
    if (!grid_is_same(&image->grid))
        TRY(metadata_move(&page->metadata, &page->shape, &image->grid, error));
    TRY(describe_channels(image, page, error));
    if (images_become_pages(&job->choice))
        metadata_remove(&page->metadata, KIND(BLOCK_ARRAY_SHAPE));
    stream->page = *page;
    stream->page.number = job->pages;
    return CONV_OK;
}
