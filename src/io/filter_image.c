#include "io/filter_image.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/axes.h"
#include "base/numbers.h"
#include "core/image.h"
#include "io/metadata/spacing.h"
#include "io/reader.h"
#include "io/writer.h"
#include "os/machine.h"

/* ---- Reading ---- */

static conv_status check_shape(image_reader *reader, int64_t page_channels, int64_t memory,
                               conv_error *error) {
    const image_page *page = reader_page(reader);
    const conv_image *shape = &page->shape;
    image_contents contents = reader_contents(reader);
    if (max64(shape->width, shape->height) > CONV_MAX_FILTER_SIDE)
        return BAD_FILE(error,
                        "the image is %" PRId64 "x%" PRId64 ", but the limit for a side is %d",
                        shape->width, shape->height, (int)CONV_MAX_FILTER_SIDE);
    if (contents.pages_differ)
        return BAD_FILE(error, "its pages differ in size or type, so they are not a 3-D filter");
    const array_axes *axes = metadata_axes(&page->metadata);
    int long_axes = 0;
    for (int i = 0; axes && i < axes->count; i++)
        long_axes += axes->leading[i] > 1;
    if (long_axes > 1 &&
        (page_channels == 1 || contents.pages != page_channels * contents.stack.depth))
        return BAD_FILE(error,
                        "a filter has at most three axes, but this one has %d; save one "
                        "channel and time point",
                        long_axes + 2);
    /* The samples are held as doubles here, and again in the filter. */
    int64_t bytes = 2 * contents.samples * (int64_t)sizeof(double);
    if (bytes > (memory ? memory : machine_memory() / 2))
        return FAIL(error, CONV_ERROR_MEMORY,
                    "the memory cap is too small: the weights alone need %" PRId64 " MiB; raise it",
                    divide_up(bytes, MIB));
    return CONV_OK;
}

static int colours_of(const conv_image *row) {
    return row->channels - (row->alpha != CONV_ALPHA_NONE);
}

/* The value that the sample stands for. A missing one is no tap. */
static double weight_of(double sample, const image_metadata *metadata, int channel) {
    calibration units = metadata_calibration(metadata, channel);
    return metadata->has_nodata && sample == metadata->nodata ? 0
                                                              : sample * units.scale + units.offset;
}

/* Each colour goes to an item of its own, `apart` weights after the last. */
static conv_status take_row(const conv_image *row, const image_metadata *metadata, double *weights,
                            int64_t apart, conv_error *error) {
    for (int64_t x = 0; x < row->width; x++)
        for (int channel = 0; channel < row->channels; channel++) {
            double sample = sample_load(row->data, row->type, x * row->channels + channel);
            if (channel < colours_of(row))
                weights[channel * apart + x] = weight_of(sample, metadata, channel);
            else if (sample != type_full_scale(row->type))
                return BAD_FILE(error, "a filter must be a gray image, but this one has "
                                       "transparency; save it as gray");
        }
    return CONV_OK;
}

/* A gray picture that was saved as opaque colour has the same weights in each. */
static conv_status merge_colours(conv_array *weights, bool may_be_bank, conv_error *error) {
    size_t size = (size_t)(weights->depth * weights->height * weights->width) * sizeof(double);
    const char *first = weights->data;
    if (memcmp(first, first + size, (size_t)(weights->items - 1) * size) == 0)
        weights->items = 1;
    return weights->items == 1 || may_be_bank
               ? CONV_OK
               : BAD_FILE(
                     error,
                     "a filter must be a gray image, but this one has colour; save it as gray");
}

static conv_status about(const char *path, conv_status status, conv_error *error) {
    if (status != CONV_OK)
        error_prefix(error, "%s", path);
    return status == CONV_ERROR_ARGUMENT ? CONV_ERROR_DATA : status;
}

static conv_status read_weights(image_reader *reader, const char *path, conv_image *row,
                                conv_array *weights, conv_error *error) {
    TRY(about(path, image_allocate(row, error), error));
    int64_t area = weights->height * weights->width, volume = weights->depth * area;
    weights->data = malloc((size_t)(weights->items * volume) * sizeof(double));
    if (!weights->data)
        return about(path, OUT_OF_MEMORY(error), error);
    image_contents contents = reader_contents(reader);
    stack_layout stack = contents.stack;
    bool found = true;
    for (int64_t page = 0; page < contents.pages; page++) {
        int64_t place = page;
        if (weights->depth < contents.pages)
            place = page / stack.channel_step % stack.channels * colours_of(row) * weights->depth +
                    page / stack.z_step % stack.depth;
        double *next = (double *)weights->data + place * area;
        for (int64_t y = 0; y < weights->height; y++, next += weights->width) {
            TRY(reader_read(reader, y, row, error));
            TRY(about(path, take_row(row, &reader_page(reader)->metadata, next, volume, error),
                      error));
        }
        TRY(reader_next_page(reader, &found, error));
    }
    return found ? BAD_FILE(error, "%s: the file holds several images, but one is needed", path)
                 : CONV_OK;
}

/* Turns to the first image that holds measurements. */
static conv_status choose_image(image_reader *reader, const char *path, filter_remarks *remarks,
                                conv_error *error) {
    const image_entry *images;
    int count = reader_images(reader, &images), first = 0;
    while (first + 1 < count && images[first].role != ROLE_MEASUREMENT)
        first++;
    if (count > 1 && !*remarks->note)
        snprintf(remarks->note, sizeof remarks->note,
                 "%.100s holds %d images, and the filter is image %d%s%s alone", path, count,
                 images[first].number, *images[first].name ? " " : "", images[first].name);
    return reader_seek_image(reader, first, error);
}

static conv_status load(image_reader *reader, const char *path, filter_options options,
                        conv_filter **filter, conv_error *error) {
    TRY(choose_image(reader, path, options.remarks, error));
    image_contents contents = reader_contents(reader);
    conv_spacing spacing = metadata_spacing(&reader_page(reader)->metadata);
    if (contents.stack.depth == 1)
        spacing_set(&spacing, AXIS_Z, 0, (measure){0});
    if (spacing_is_known(&spacing))
        options.remarks->spacing = spacing;
    int64_t page_channels = options.may_be_bank ? max64(contents.stack.channels, 1) : 1;
    TRY(about(path, check_shape(reader, page_channels, options.memory, error), error));
    conv_image row = reader_page(reader)->shape;
    conv_array weights = {.size = sizeof weights,
                          .type = CONV_F64,
                          .items = page_channels * colours_of(&row),
                          .depth = contents.pages / page_channels,
                          .height = row.height,
                          .width = row.width,
                          .channels = 1};
    row.height = 1;
    conv_status status = read_weights(reader, path, &row, &weights, error);
    if (status == CONV_OK)
        status = about(path, merge_colours(&weights, options.may_be_bank, error), error);
    if (status == CONV_OK)
        status = about(path, conv_filter_from_array(&weights, filter, error), error);
    free(row.data);
    free(weights.data);
    return status;
}

conv_status filter_image_load(const char *path, filter_options options, conv_filter **filter,
                              conv_error *error) {
    image_reader *reader;
    TRY(reader_open(path, (reader_options){.is_gray = true, .memory = options.memory}, &reader,
                    error));
    conv_status status = load(reader, path, options, filter, error);
    reader_close(reader);
    return status;
}

/* ---- Writing ---- */

static conv_status write_pages(image_writer *writer, const conv_array *weights, image_page *page,
                               conv_image *row, conv_error *error) {
    TRY(image_allocate(row, error));
    const double *next = weights->data;
    for (int64_t z = 0; z < weights->depth; z++) {
        TRY(writer_begin_page(writer, page, error));
        for (int64_t y = 0; y < weights->height; y++) {
            for (int64_t i = 0; i < image_row_samples(row); i++)
                ((float *)row->data)[i] = (float)*next++;
            TRY(writer_write(writer, row, error));
        }
    }
    return writer_commit(writer, error);
}

static conv_status describe(const conv_array *weights, const conv_spacing *spacing,
                            image_metadata *metadata, conv_error *error) {
    array_axes axes = {0};
    if (weights->depth > 1)
        axes_append(&axes, 'Z', weights->depth);
    metadata->colours = GRAY_BANDS;
    TRY(metadata_add(metadata, (metadata_block){.kind = BLOCK_ARRAY_SHAPE}, &axes, sizeof axes,
                     error));
    return metadata_set_spacing(metadata, spacing, weights->depth, error);
}

conv_status filter_image_save(const char *path, const conv_array *weights,
                              const conv_spacing *spacing, conv_error *error) {
    image_page page = {.shape = {.width = weights->width,
                                 .height = weights->height,
                                 .channels = (int)weights->channels,
                                 .type = CONV_F32}};
    writer_options options = {
        .format = format_by_file_name(path),
        .contents = {.pages = weights->depth,
                     .samples = weights->depth * weights->height * image_row_samples(&page.shape)}};
    if (!options.format || !format_holds_type(options.format, CONV_F32))
        return FAIL(
            error, CONV_ERROR_ARGUMENT,
            "%s: weights are floats, so write a .tif, .fits or .npy; for text, leave out -o", path);
    image_writer *writer;
    TRY(writer_open(path, options, &writer, error));
    conv_image row = page.shape;
    row.height = 1;
    conv_status status = describe(weights, spacing, &page.metadata, error);
    if (status == CONV_OK)
        status = write_pages(writer, weights, &page, &row, error);
    free(row.data);
    writer_close(writer);
    metadata_release(&page.metadata);
    return status;
}
