#include "cli/apply/side_input.h"

#include <inttypes.h>

#include "cli/apply/samples.h"
#include "io/metadata/georeference.h"

/* In pixels, over the whole map. */
#define PLACE_MARGIN 0.01

conv_status side_input_open(side_input *file, const char *path, const settings *request,
                            int64_t memory, conv_error *error) {
    file->name = reader_name(path);
    reader_options options = {.memory = memory, .any_order = true, .axes = request->axes};
    conv_status status = reader_open(path, options, &file->stream.reader, error);
    if (status == CONV_OK || !options.axes || sink_is_stream(path))
        return status;
    options.axes = NULL; /* they are those of an input that has more */
    return reader_open(path, options, &file->stream.reader, error);
}

void side_input_close(side_input *file) {
    value_path_release(&file->stream.path);
    reader_close(file->stream.reader);
}

conv_status side_input_describe(side_input *file, const settings *request, bool counts_alpha,
                                conv_error *error) {
    row_stream *stream = &file->stream;
    const image_page *page = reader_page(stream->reader);
    settings options = {.nodata = request->nodata,
                        .alpha = counts_alpha ? ALPHA_IGNORED : request->alpha};
    conv_array samples;
    if (samples_describe_input(&options, page, &samples, NULL) != CONV_OK)
        TRY(samples_describe_input(&(settings){.alpha = options.alpha}, page, &samples, error));
    stream->stored = page->shape;
    TRY(value_path_copy(&stream->path, page, &samples, error));
    value_path_decode(&stream->path, page);
    file->values = stream->path.input.to;
    return CONV_OK;
}

static bool is_repeated_to(int64_t own, int64_t wanted) {
    return own == wanted || own == 1;
}

/* Such as one volume for a series in time, or a page for each channel. */
static bool has_some_axes(image_contents own, stack_layout input) {
    return own.pages == own.stack.depth * own.stack.channels &&
           is_repeated_to(own.stack.depth, input.depth) &&
           is_repeated_to(own.stack.channels, input.channels);
}

conv_status side_input_align(side_input *file, image_reader *input, const conv_array *in,
                             conv_error *error) {
    const conv_array *own = &file->values;
    image_contents contents = reader_contents(file->stream.reader);
    file->stack = reader_contents(input).stack;
    file->pages = reader_contents(input).pages;
    if (!is_repeated_to(own->width, in->width) || !is_repeated_to(own->height, in->height))
        return BAD_FILE(error, "it is %" PRId64 "x%" PRId64 ", but %s is %" PRId64 "x%" PRId64,
                        in->width, in->height, file->name, own->width, own->height);
    if (!is_repeated_to(own->channels, array_colours(in)) && array_colours(in) > 1)
        return BAD_FILE(error, "it has %d channels, but %s has %" PRId64, array_colours(in),
                        file->name, own->channels);
    if (contents.pages != file->pages && !has_some_axes(contents, file->stack))
        return BAD_FILE(error,
                        "it has %" PRId64 " page%s, but %s has %" PRId64
                        ", which are not one for each of its pages, slices or channels",
                        file->pages, file->pages == 1 ? "" : "s", file->name, contents.pages);
    stack_layout stack = contents.stack;
    if (contents.pages == file->pages && stack.channels > 1 && file->stack.channels > 1 &&
        (stack.channels != file->stack.channels || stack.channel_step != file->stack.channel_step))
        return BAD_FILE(error, "its channels and slices lie in another order than those of %s",
                        file->name);
    return CONV_OK;
}

bool side_input_lies_elsewhere(const side_input *file, image_reader *input) {
    const georeference *own = metadata_georeference(&reader_page(file->stream.reader)->metadata);
    const georeference *other = metadata_georeference(&reader_page(input)->metadata);
    if (!own || !other || !own->has_transform || !other->has_transform)
        return false;
    const double reach[] = {1, (double)file->values.width, (double)file->values.height};
    double apart = 0;
    for (int i = 0; i < 6; i++)
        apart += fabs(own->transform[i] - other->transform[i]) * reach[i % 3];
    return apart > PLACE_MARGIN * hypot(own->transform[1], own->transform[4]);
}

static conv_status read_rows(void *user, int64_t item, int64_t z, int64_t y, const conv_image *rows,
                             conv_error *error) {
    side_input *file = user;
    image_contents own = reader_contents(file->stream.reader);
    int64_t page = file->first_page + z * file->items + item;
    if (own.pages != file->pages)
        page = page / file->stack.z_step % own.stack.depth * own.stack.z_step +
               page / file->stack.channel_step % own.stack.channels * own.stack.channel_step;
    return row_stream_read(&file->stream, page, 0, y, rows, error);
}

conv_source side_input_source(side_input *file, const conv_array *in, int64_t first_page) {
    file->first_page = first_page;
    file->items = in->items;
    conv_source source = {file->values, read_rows, file};
    source.array.items = in->items;
    source.array.depth = in->depth;
    return source;
}

int64_t side_input_memory(const side_input *file) {
    return reader_memory_held(file->stream.reader) + row_stream_memory(&file->stream);
}
