#include "io/filter_image.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/reader.h"
#include "os/machine.h"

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

static conv_status load(image_reader *reader, const char *path, filter_options options,
                        conv_filter **filter, conv_error *error) {
    image_contents contents = reader_contents(reader);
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
