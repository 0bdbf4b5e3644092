/* Writes the image uncompressed, with channels as planes, among the input's other units. That is
 * cards and big-endian rows, which stream without CFITSIO. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"
#include "io/formats/fits.h"

typedef struct fits_writer {
    image_metadata metadata; /* the first page's */
    array_axes axes;
    conv_image shape;
    int64_t header_start, data_start;
    uint8_t *row;
} fits_writer;

/* Cards are put together one by one, and a failure is looked at once. */
typedef struct card_list {
    blob bytes;
    conv_status status;
} card_list;

static void add_cards(card_list *cards, const void *bytes, size_t size) {
    if (cards->status == CONV_OK && size > 0)
        cards->status = blob_append(&cards->bytes, bytes, size, NULL);
}

static void add_text(card_list *cards, const char *text) {
    char card[FITS_CARD_BYTES + 1];
    snprintf(card, sizeof card, "%-80.80s", text);
    add_cards(cards, card, FITS_CARD_BYTES);
}

/* A long double holds every 64-bit integer, and 2^63. */
static void add_number(card_list *cards, const char *keyword, long double value) {
    char text[FITS_CARD_BYTES];
    snprintf(text, sizeof text, "%-8.8s= %20.0Lf", keyword, value);
    add_text(cards, text);
}

static void describe_image(const fits_writer *fits, int64_t pages, card_list *cards) {
    conv_type type = fits->shape.type;
    int64_t extents[MOST_ARRAY_AXES + 4];
    int count = axes_extents(&fits->axes, pages, &fits->shape, true, extents);
    add_text(cards, fits->header_start ? "XTENSION= 'IMAGE   '" : "SIMPLE  =                    T");
    add_number(cards, "BITPIX", fits_bitpix(type));
    add_number(cards, "NAXIS", count);
    for (int axis = 1; axis <= count; axis++) {
        char keyword[32];
        snprintf(keyword, sizeof keyword, "NAXIS%d", axis);
        add_number(cards, keyword, extents[count - axis]);
    }
    if (fits->header_start) {
        add_number(cards, "PCOUNT", 0);
        add_number(cards, "GCOUNT", 1);
    } else {
        add_text(cards, "EXTEND  =                    T");
    }
    if (fits_zero(type) != 0) {
        add_number(cards, "BSCALE", 1);
        add_number(cards, "BZERO", fits_zero(type));
    }
    if (fits->metadata.has_nodata && !type_is_float(type))
        add_number(cards, "BLANK", fminl(fits->metadata.nodata - fits_zero(type), INT64_MAX));
    const blob *carried = metadata_bytes(&fits->metadata, BLOCK_FITS_HEADER);
    add_cards(cards, carried->data, carried->size);
}

/* The first call settles where the data starts, and leaves room for the axis that frames add. */
static conv_status write_header(encoder *out, int64_t pages, conv_error *error) {
    fits_writer *fits = out->state;
    card_list cards = {0};
    describe_image(fits, pages, &cards);
    if (!fits->data_start)
        fits->data_start =
            fits->header_start +
            round_up((int64_t)cards.bytes.size + INT64_C(2) * FITS_CARD_BYTES, FITS_BLOCK_BYTES);
    size_t size = (size_t)(fits->data_start - fits->header_start);
    while (cards.status == CONV_OK && cards.bytes.size + FITS_BLOCK_BYTES < size)
        add_text(&cards, "");
    for (const char *text = "END"; cards.status == CONV_OK && cards.bytes.size < size; text = "")
        add_text(&cards, text);
    sink_seek(out->sink, fits->header_start);
    conv_status status = cards.status == CONV_OK
                             ? sink_write(out->sink, cards.bytes.data, (int64_t)size, error)
                             : OUT_OF_MEMORY(error);
    blob_release(&cards.bytes);
    return status;
}

static conv_status fits_begin(encoder *out, const image_metadata *metadata, conv_error *error) {
    fits_writer *fits = out->state;
    if (out->page > 0)
        return array_check_page(out, &fits->shape, error);
    TRY(metadata_copy(metadata, ALL_KINDS, &fits->metadata, error));
    const metadata_block *before = metadata_find(metadata, BLOCK_FITS_OTHER, FITS_UNITS_BEFORE);
    fits->header_start = before ? before->size : 0;
    fits->axes = array_output_axes(metadata);
    fits->shape = out->shape;
    fits->row = malloc((size_t)(out->shape.width * type_size(out->shape.type)));
    if (!fits->row)
        return OUT_OF_MEMORY(error);
    TRY(sink_allow_seeking(out->sink, error));
    return write_header(out, out->contents.pages, error);
}

/* A missing float can only be NaN. Taking BZERO off an integer flips its highest bit. */
static void store_row(const fits_writer *fits, const uint8_t *samples, int channel) {
    conv_type type = fits->shape.type;
    int size = type_size(type), channels = fits->shape.channels;
    int64_t width = fits->shape.width;
    uint8_t *row = fits->row;
    if (channels == 1)
        memcpy(row, samples, (size_t)(width * size));
    for (int64_t x = 0; channels > 1 && x < width; x++)
        memcpy(row + x * size, samples + (x * channels + channel) * size, (size_t)size);
    double nodata = type == CONV_F32 ? (float)fits->metadata.nodata : fits->metadata.nodata;
    for (int64_t x = 0; fits->metadata.has_nodata && type_is_float(type) && x < width; x++)
        if (sample_load(row, type, x) == nodata)
            sample_store(row, type, x, NAN);
    if (size > 1 && !HOST_IS_BIG_ENDIAN)
        swap_samples(row, row, width, size);
    if (fits_zero(type) != 0)
        for (int64_t x = 0; x < width; x++)
            row[x * size] ^= 0x80;
}

static conv_status fits_write(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    const fits_writer *fits = out->state;
    int64_t row_bytes = rows->width * type_size(rows->type);
    for (int channel = 0; channel < rows->channels; channel++) {
        int64_t plane = out->page * rows->channels + channel;
        sink_seek(out->sink, fits->data_start + (plane * fits->shape.height + y) * row_bytes);
        for (int64_t i = 0; i < rows->height; i++) {
            store_row(fits, image_row(rows, i), channel);
            TRY(sink_write(out->sink, fits->row, row_bytes, error));
        }
    }
    return CONV_OK;
}

/* Copies the input's units with this tag, if any, and pads the last block. */
static conv_status copy_units(encoder *out, uint32_t tag, conv_error *error) {
    const fits_writer *fits = out->state;
    const metadata_block *units = metadata_find(&fits->metadata, BLOCK_FITS_OTHER, tag);
    if (units)
        source_seek(units->source, units->offset);
    for (int64_t done = 0; units && done < units->size; done += FITS_BLOCK_BYTES) {
        uint8_t block[FITS_BLOCK_BYTES] = {0};
        TRY(source_read(units->source, block, min64(FITS_BLOCK_BYTES, units->size - done), error));
        TRY(sink_write(out->sink, block, sizeof block, error));
    }
    return CONV_OK;
}

static conv_status fits_finish(encoder *out, conv_error *error) {
    static const uint8_t zeros[FITS_BLOCK_BYTES];
    int64_t end = sink_position(out->sink);
    TRY(sink_write(out->sink, zeros, round_up(end, FITS_BLOCK_BYTES) - end, error));
    TRY(copy_units(out, FITS_UNITS_AFTER, error));
    sink_seek(out->sink, 0);
    TRY(copy_units(out, FITS_UNITS_BEFORE, error));
    return write_header(out, out->page + 1, error);
}

static void fits_close(encoder *out) {
    fits_writer *fits = out->state;
    metadata_release(&fits->metadata);
    free(fits->row);
}

const encoder_methods fits_encoder = {
    .state_size = sizeof(fits_writer),
    .keeps = KIND(BLOCK_FITS_HEADER) | KIND(BLOCK_FITS_OTHER) | KIND(BLOCK_ARRAY_SHAPE),
    .begin_page = fits_begin,
    .write = fits_write,
    .finish = fits_finish,
    .close = fits_close,
};
