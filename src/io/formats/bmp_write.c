/* Writes bottom-up rows, which every reader takes, under the oldest header that will do. */
#include <stdlib.h>

#include "core/image.h"
#include "io/file/bytes.h"
#include "io/formats/bmp.h"

enum { PALETTE_BYTES = 4 * BMP_MOST_COLOURS, INTENT_PICTURE = 4 };

typedef struct bmp_writer {
    int64_t pixels_offset, row_bytes;
    uint8_t *row;
} bmp_writer;

static void put(uint8_t *header, int offset, int64_t value) {
    store_number(header + offset, 4, false, (uint64_t)value);
}

static void describe_pixels(uint8_t *header, const conv_image *shape, resolution density) {
    put(header, BMP_WIDTH, shape->width);
    put(header, BMP_HEIGHT, shape->height);
    header[BMP_PLANES] = 1;
    header[BMP_BITS] = (uint8_t)(8 * shape->channels);
    if (density.unit != UNIT_NONE) {
        density = resolution_in(density, UNIT_METRE);
        put(header, BMP_X_PER_METRE, resolution_field(density.x, UINT32_MAX));
        put(header, BMP_Y_PER_METRE, resolution_field(density.y, UINT32_MAX));
    }
    if (shape->channels == 1) {
        put(header, BMP_COLOURS_USED, BMP_MOST_COLOURS);
        put(header, BMP_COLOURS_IMPORTANT, BMP_MOST_COLOURS);
    }
    if (shape->channels == 4) {
        static const uint32_t masks[] = {0xff0000, 0xff00, 0xff, 0xff000000};
        put(header, BMP_COMPRESSION, BMP_BIT_FIELDS);
        for (int c = 0; c < 4; c++)
            put(header, BMP_MASKS + 4 * c, masks[c]);
    }
}

static conv_status write_gray_palette(sink *out, conv_error *error) {
    uint8_t palette[PALETTE_BYTES];
    for (int level = 0; level < BMP_MOST_COLOURS; level++)
        put(palette, 4 * level, level * INT64_C(0x010101));
    return sink_write(out, palette, sizeof palette, error);
}

static conv_status bmp_begin(encoder *out, const image_metadata *metadata, conv_error *error) {
    bmp_writer *bmp = out->state;
    const conv_image *shape = &out->shape;
    const blob *profile = metadata_bytes(metadata, BLOCK_ICC_PROFILE);
    int info_size = shape->channels == 4 || profile->size ? BMP_INFO_V5 : BMP_INFO_V3;
    bmp->pixels_offset = BMP_INFO_SIZE + info_size + (shape->channels == 1 ? PALETTE_BYTES : 0);
    bmp->row_bytes = bmp_row_bytes(shape->width, 8 * shape->channels);
    int64_t pixels_end = bmp->pixels_offset + bmp->row_bytes * shape->height;
    int64_t file_size = pixels_end + (int64_t)profile->size;
    if (file_size > UINT32_MAX)
        return BAD_FILE(error, "BMP cannot hold more than 4 GiB; write .tif or .png");
    bmp->row = calloc((size_t)bmp->row_bytes, 1);
    if (!bmp->row)
        return OUT_OF_MEMORY(error);

    uint8_t header[BMP_LONGEST_HEADER] = {'B', 'M'};
    put(header, BMP_FILE_SIZE, file_size);
    put(header, BMP_PIXELS_OFFSET, bmp->pixels_offset);
    put(header, BMP_INFO_SIZE, info_size);
    put(header, BMP_PIXELS_SIZE, pixels_end - bmp->pixels_offset);
    describe_pixels(header, shape, metadata->resolution);
    put(header, BMP_COLOUR_SPACE, profile->size ? BMP_EMBEDDED_PROFILE : BMP_SRGB);
    put(header, BMP_INTENT, INTENT_PICTURE);
    put(header, BMP_PROFILE_OFFSET, profile->size ? pixels_end - BMP_INFO_SIZE : 0);
    put(header, BMP_PROFILE_SIZE, (int64_t)profile->size);

    TRY(sink_allow_seeking(out->sink, error));
    TRY(sink_write(out->sink, header, BMP_INFO_SIZE + info_size, error));
    if (shape->channels == 1)
        TRY(write_gray_palette(out->sink, error));
    sink_seek(out->sink, pixels_end);
    return sink_write(out->sink, profile->data, (int64_t)profile->size, error);
}

static conv_status bmp_write(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    bmp_writer *bmp = out->state;
    int64_t first = out->shape.height - y - rows->height;
    sink_seek(out->sink, bmp->pixels_offset + first * bmp->row_bytes);
    for (int64_t i = rows->height - 1; i >= 0; i--) {
        if (rows->channels == 1)
            memcpy(bmp->row, image_row(rows, i), (size_t)rows->width);
        else
            bmp_swap_red_blue(bmp->row, image_row(rows, i), rows->width, rows->channels);
        TRY(sink_write(out->sink, bmp->row, bmp->row_bytes, error));
    }
    return CONV_OK;
}

static void bmp_close(encoder *out) {
    free(((bmp_writer *)out->state)->row);
}

const encoder_methods bmp_encoder = {
    .state_size = sizeof(bmp_writer),
    .keeps = KIND(BLOCK_ICC_PROFILE),
    .begin_page = bmp_begin,
    .write = bmp_write,
    .close = bmp_close,
};
