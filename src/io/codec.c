#include "io/codec.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/numbers.h"
#include "core/image.h"

void omissions_add(omissions *list, const char *format, ...) {
    static const char more[] = "...";
    char item[sizeof list->text - sizeof more - 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(item, sizeof item, format, arguments);
    va_end(arguments);
    if (strstr(list->text, item) || strstr(list->text, more))
        return;
    size_t length = strlen(list->text);
    bool fits = length + strlen(item) + (length ? 2 : 0) < sizeof item;
    snprintf(list->text + length, sizeof list->text - length, "%s%s", length ? ", " : "",
             fits ? item : more);
}

conv_status decoder_set_shape(decoder *in, int64_t width, int64_t height, int64_t channels,
                              conv_type type, conv_error *error) {
    conv_image band = {.width = width, .height = height, .channels = 1};
    if (image_check_shape(&band, error) != CONV_OK)
        return CONV_ERROR_DATA;
    if (channels < 1 || channels > MOST_CHANNELS)
        return BAD_FILE(error, "the image has %" PRId64 " channels, but 1 to %d are allowed",
                        channels, MOST_CHANNELS);
    if (width * height > CONV_MAX_SAMPLES / channels)
        return BAD_FILE(error,
                        "the image is %" PRId64 "x%" PRId64 "x%" PRId64
                        ", over the limit of 2^36 samples",
                        width, height, channels);
    in->page.shape = (conv_image){
        .width = width,
        .height = height,
        .channels = (int)channels,
        .type = type,
        .alpha = channels == 2 || channels == 4 ? CONV_ALPHA_STRAIGHT : CONV_ALPHA_NONE,
    };
    return CONV_OK;
}

static conv_status grant(int64_t bytes, int64_t memory, int64_t *held, const char *what,
                         conv_error *error) {
    if (bytes <= memory) {
        *held = max64(*held, bytes);
        return CONV_OK;
    }
    return FAIL(error, CONV_ERROR_MEMORY,
                "%s cannot be streamed, and this one does not fit in the memory allowed; it needs "
                "--memory %" PRId64 "M",
                what, divide_up(bytes, MIB));
}

conv_status decoder_check_memory(decoder *in, int64_t bytes, const char *what, conv_error *error) {
    return grant(bytes, in->memory, &in->held, what, error);
}

conv_status encoder_check_memory(encoder *out, int64_t bytes, const char *what, conv_error *error) {
    return grant(bytes, out->memory, &out->held, what, error);
}

conv_status decoder_check_metadata(const decoder *in, int64_t bytes, conv_error *error) {
    enum { COPIES = 5 }; /* the decoder's, the reader's, the writer's, and the encoder's two */
    if (bytes <= MIB || bytes <= in->memory / COPIES)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_MEMORY,
                "its metadata does not fit in the memory allowed; it needs --memory %" PRId64
                "M or more",
                divide_up(bytes, MIB) * COPIES);
}

void encoder_hold(encoder *out, int64_t bytes) {
    out->held = max64(out->held, bytes);
}

bool same_shape(const conv_image *a, const conv_image *b) {
    return a->width == b->width && a->height == b->height && a->channels == b->channels &&
           a->alpha == b->alpha && a->type == b->type;
}

conv_image rows_bottom_up(const conv_image *rows) {
    conv_image reversed = *rows;
    reversed.data = image_row(rows, rows->height - 1);
    reversed.stride = -rows->stride;
    return reversed;
}
