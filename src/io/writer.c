#include "io/writer.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"

#define CONVERSION_BYTES (64 * KIB)

struct image_writer {
    const char *name;
    const image_format *format;
    encoder encoder;
    int64_t next_row;
    conv_image converted; /* has data only when the format cannot take the rows as they come */
};

const char *writer_name(const char *path) {
    return strcmp(path, "-") == 0 ? "standard output" : path;
}

static conv_status named(const image_writer *writer, conv_status status, conv_error *error) {
    if (status != CONV_OK)
        error_prefix(error, "%s", writer->name);
    return status;
}

static conv_status start(image_writer *writer, const char *path, conv_error *error) {
    const image_format *format = writer->format;
    TRY(format_check_built(format, error));
    image_contents contents = writer->encoder.contents;
    if (contents.pages - contents.previews > 1 && !(format->holds & HOLDS_PAGES))
        return BAD_FILE(error, "%s holds one page, but the image has %" PRId64 " pages; write .tif",
                        format->name, contents.pages - contents.previews);
    writer->encoder.state = calloc(1, format->encoder->state_size);
    if (!writer->encoder.state)
        return OUT_OF_MEMORY(error);
    return sink_open(path, &writer->encoder.sink, error);
}

conv_status writer_open(const char *path, writer_options options, image_writer **opened,
                        conv_error *error) {
    image_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return OUT_OF_MEMORY(error);
    writer->name = writer_name(path);
    writer->format = options.format;
    writer->encoder.contents = options.contents;
    writer->encoder.quality = options.quality ? options.quality : DEFAULT_QUALITY;
    conv_status status = named(writer, start(writer, path, error), error);
    if (status == CONV_OK)
        *opened = writer;
    else
        writer_close(writer);
    return status;
}

static conv_status check_type(const image_format *format, conv_type type, conv_error *error) {
    static const char *const kinds[] = {"8-bit", "16-bit", "float"};
    static const char *const homes[] = {".png or .tif", ".png or .tif", ".tif or .pfm"};
    if (format->holds & 1u << type)
        return CONV_OK;
    const char *conversion = format->holds & HOLDS_F32   ? "--type f32"
                             : format->holds & HOLDS_U16 ? "--type u16 or --type u8"
                             : type == CONV_U16          ? "--type u8 --scale 1/257"
                                                         : "--type u8";
    return BAD_FILE(error, "%s cannot hold %s samples; write %s, or convert them with %s%s",
                    format->name, kinds[type], homes[type], conversion,
                    type == CONV_F32 ? " and a --scale that suits their range" : "");
}

static conv_status check_channels(const image_format *format, const conv_image *shape,
                                  conv_error *error) {
    if (shape->alpha != CONV_ALPHA_NONE && !(format->holds & HOLDS_ALPHA))
        return BAD_FILE(error, "%s cannot hold the image's alpha channel; write .png or .tif",
                        format->name);
    if (shape->alpha == CONV_ALPHA_NONE && shape->channels % 2 == 0 &&
        !(format->holds & HOLDS_ANY_CHANNELS))
        return BAD_FILE(error, "%s cannot hold %d channels of which none is alpha; write .tif",
                        format->name, shape->channels);
    if (shape->channels >= 3 && !(format->holds & HOLDS_COLOUR))
        return BAD_FILE(error, "%s cannot hold colour; write .ppm, .png or .tif", format->name);
    return CONV_OK;
}

/* Gray becomes colour, and premultiplied alpha straight, where the format has nothing closer. */
static conv_image stored_shape(const image_format *format, conv_image shape) {
    if ((shape.channels == 1 && !(format->holds & HOLDS_GRAY)) ||
        (shape.channels == 2 && !(format->holds & HOLDS_GRAY_WITH_ALPHA)))
        shape.channels += 2;
    if (shape.alpha == CONV_ALPHA_PREMULTIPLIED && !(format->holds & HOLDS_ANY_CHANNELS))
        shape.alpha = CONV_ALPHA_STRAIGHT;
    return shape;
}

static conv_status begin_page(image_writer *writer, const image_page *page, conv_error *error) {
    TRY(check_channels(writer->format, &page->shape, error));
    TRY(check_type(writer->format, page->shape.type, error));
    conv_image shape = writer->encoder.shape = stored_shape(writer->format, page->shape);
    writer->next_row = 0;
    free(writer->converted.data);
    writer->converted = (conv_image){0};
    if (shape.channels != page->shape.channels || shape.alpha != page->shape.alpha) {
        writer->converted = shape;
        writer->converted.height = divide_up(CONVERSION_BYTES, image_row_bytes(&shape));
        TRY(image_allocate(&writer->converted, error));
    }
    image_metadata metadata = page->metadata;
    if (shape.channels != page->shape.channels) /* a gray profile does not describe colour */
        metadata.icc_profile = (blob){0};
    return writer->format->encoder->begin_page(&writer->encoder, &metadata, error);
}

conv_status writer_begin_page(image_writer *writer, const image_page *page, conv_error *error) {
    return named(writer, begin_page(writer, page, error), error);
}

static void convert_row(const conv_image *from, const conv_image *to, int64_t y) {
    const void *in = image_row(from, y);
    void *out = image_row(to, y);
    conv_type type = from->type;
    double opaque = type_full_scale(type);
    int colours = to->channels - (to->alpha != CONV_ALPHA_NONE);
    for (int64_t x = 0; x < from->width; x++) {
        float last = sample_load(in, type, (x + 1) * from->channels - 1);
        for (int c = 0; c < colours; c++) {
            float value = sample_load(in, type, x * from->channels + (from->channels < 3 ? 0 : c));
            if (from->alpha != to->alpha && last > 0)
                value = (float)fmin(rint(value * opaque / last), opaque);
            sample_store(out, type, x * to->channels + c, value);
        }
        if (colours < to->channels)
            sample_store(out, type, x * to->channels + colours, last);
    }
}

static conv_status encode(image_writer *writer, const conv_image *rows, conv_error *error) {
    TRY(writer->format->encoder->write(&writer->encoder, writer->next_row, rows, error));
    writer->next_row += rows->height;
    return CONV_OK;
}

static conv_status convert_and_encode(image_writer *writer, const conv_image *rows,
                                      conv_error *error) {
    for (int64_t first = 0; first < rows->height; first += writer->converted.height) {
        int64_t count = min64(writer->converted.height, rows->height - first);
        conv_image from = image_rows(rows, first, count);
        conv_image to = image_rows(&writer->converted, 0, count);
        for (int64_t y = 0; y < count; y++)
            convert_row(&from, &to, y);
        TRY(encode(writer, &to, error));
    }
    return CONV_OK;
}

conv_status writer_write(image_writer *writer, const conv_image *rows, conv_error *error) {
    conv_image view = *rows;
    if (view.stride == 0)
        view.stride = image_row_bytes(rows);
    conv_status status = writer->converted.data ? convert_and_encode(writer, &view, error)
                                                : encode(writer, &view, error);
    return named(writer, status, error);
}

conv_status writer_commit(image_writer *writer, conv_error *error) {
    return named(writer, sink_commit(writer->encoder.sink, error), error);
}

void writer_close(image_writer *writer) {
    if (!writer)
        return;
    if (writer->encoder.state && writer->format->encoder->close)
        writer->format->encoder->close(&writer->encoder);
    free(writer->encoder.state);
    sink_close(writer->encoder.sink);
    free(writer->converted.data);
    free(writer);
}
