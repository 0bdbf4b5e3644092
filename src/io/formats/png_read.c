#include <inttypes.h>
#include <png.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/codec.h"
#include "io/file/bytes.h"
#include "io/formats/png_chunks.h"
#include "io/formats/trap.h"

enum { SIGNATURE_BYTES = 8, CHECKSUM_BYTES = 4, BEST_DEFLATE_RATIO = 1032 };
enum { LARGEST_OTHER_CHUNK = 64 * MIB };

typedef struct png_reader {
    trap guard;
    png_structp png;
    png_infop info;
    int colours; /* in the palette, or 0 */
    uint8_t palette[PNG_MAX_PALETTE_LENGTH][4];
    int passes;
    conv_image whole; /* has data once an interlaced image has been decoded */
} png_reader;

static void on_error(png_structp png, const char *message) {
    trap *guard = png_get_error_ptr(png);
    trap_spring(guard, BAD_FILE(guard->error, "damaged PNG: %s", message));
}

/* libpng only warns of faults that leave the pixels whole, such as a well-known odd profile. */
static void on_warning(png_structp png, const char *message) {
    (void)png, (void)message;
}

static void on_read(png_structp png, png_bytep data, size_t size) {
    trap *guard = png_get_error_ptr(png);
    trap_check(guard, source_read(png_get_io_ptr(png), data, (int64_t)size, guard->error));
}

static conv_status refuse_animation(source *in, conv_error *error) {
    uint8_t frames[4];
    TRY(source_read(in, frames, sizeof frames, error));
    if (png_get_uint_32(frames) <= 1)
        return CONV_OK;
    return BAD_FILE(error, "an animated PNG would lose all frames but one; save them as separate "
                           "files or as the pages of a TIFF");
}

/* Walks over the chunks first, since EXIF data may follow the pixels whose orientation it gives. */
static conv_status survey(decoder *in, int64_t *compressed_bytes, conv_error *error) {
    for (int64_t position = SIGNATURE_BYTES;;) {
        uint8_t header[8];
        source_seek(in->source, position);
        TRY(source_read(in->source, header, sizeof header, error));
        const uint8_t *type = header + 4;
        int64_t size = png_get_uint_32(header);
        position += (int64_t)sizeof header + size + CHECKSUM_BYTES;
        TRY(source_require(in->source, position, error));
        in->end = position;
        if (memcmp(type, "IEND", 4) == 0)
            return CONV_OK;
        if (memcmp(type, "IDAT", 4) == 0)
            *compressed_bytes += size;
        else if (source_require(in->source, source_position(in->source) + size, NULL) == CONV_OK)
            TRY(decoder_check_metadata(in, in->page.metadata.block_bytes + size, error));
        if (memcmp(type, "acTL", 4) == 0)
            TRY(refuse_animation(in->source, error));
        TRY(png_take_chunk((const char *)type, in->source, size, &in->page.metadata, error));
        if (load_number(type, 4, true) == 0)
            return BAD_FILE(error, "damaged PNG: zeros stand where a chunk should");
    }
}

/* Returns the channels that the palette needs. libpng would turn a gray one into colour. */
static int take_palette(png_reader *reader) {
    png_colorp entries = NULL;
    png_bytep alphas = NULL;
    int alpha_count = 0;
    png_get_PLTE(reader->png, reader->info, &entries, &reader->colours);
    png_get_tRNS(reader->png, reader->info, &alphas, &alpha_count, NULL);
    int colour_channels = 1;
    for (int i = 0; i < reader->colours; i++)
        if (entries[i].red != entries[i].green || entries[i].red != entries[i].blue)
            colour_channels = 3;
    for (int i = 0; i < reader->colours; i++) {
        memcpy(reader->palette[i], (uint8_t[]){entries[i].red, entries[i].green, entries[i].blue},
               3);
        reader->palette[i][colour_channels] = i < alpha_count ? alphas[i] : UINT8_MAX;
    }
    return colour_channels + (alpha_count > 0);
}

static conv_status read_shape(decoder *in, int64_t compressed_bytes, conv_error *error) {
    png_reader *reader = in->state;
    png_structp png = reader->png;
    png_infop info = reader->info;
    int channels = png_get_channels(png, info);
    if (png_get_color_type(png, info) == PNG_COLOR_TYPE_PALETTE) {
        channels = take_palette(reader);
        for (int i = 0; i < reader->colours; i++)
            in->page.metadata.had_class_codes |= channels > 1 || reader->palette[i][0] != i;
        png_set_packing(png);
    } else {
        channels += png_get_valid(png, info, PNG_INFO_tRNS) != 0;
        png_set_expand(png);
    }
    if (!HOST_IS_BIG_ENDIAN)
        png_set_swap(png);
    TRY(decoder_set_shape(in, png_get_image_width(png, info), png_get_image_height(png, info),
                          channels, png_get_bit_depth(png, info) == 16 ? CONV_U16 : CONV_U8,
                          error));
    const conv_image *shape = &in->page.shape;
    if ((int64_t)png_get_rowbytes(png, info) * shape->height / BEST_DEFLATE_RATIO >
        compressed_bytes)
        return BAD_FILE(error,
                        "damaged PNG: the header promises %" PRId64 "x%" PRId64
                        " pixels, more than %" PRId64 " bytes of data can hold",
                        shape->width, shape->height, compressed_bytes);
    reader->passes = png_set_interlace_handling(png);
    in->random_access = reader->passes > 1;
    if (reader->passes > 1)
        TRY(decoder_check_memory(in, image_row_bytes(shape) * shape->height, "an interlaced PNG",
                                 error));
    png_read_update_info(png, info);
    return CONV_OK;
}

static conv_status read_metadata(png_structp png, png_infop info, image_metadata *metadata,
                                 conv_error *error) {
    png_uint_32 x, y, size;
    int unit, compression;
    if (png_get_pHYs(png, info, &x, &y, &unit))
        metadata->resolution =
            (resolution){x, y, unit == PNG_RESOLUTION_METER ? UNIT_METRE : UNIT_NONE};
    png_charp name;
    png_bytep profile;
    if (png_get_iCCP(png, info, &name, &compression, &profile, &size))
        return metadata_add(metadata, (metadata_block){.kind = BLOCK_ICC_PROFILE}, profile, size,
                            error);
    return CONV_OK;
}

static conv_status read_header(decoder *in, conv_error *error) {
    png_reader *reader = in->state;
    int64_t compressed_bytes = 0;
    TRY(survey(in, &compressed_bytes, error));
    source_seek(in->source, 0);
    png_structp png = reader->png =
        png_create_read_struct(PNG_LIBPNG_VER_STRING, &reader->guard, on_error, on_warning);
    reader->info = png_create_info_struct(png);
    if (!reader->info)
        return OUT_OF_MEMORY(error);
    png_set_read_fn(png, in->source, on_read);
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* ours apply instead */
    png_set_chunk_malloc_max(png, LARGEST_OTHER_CHUNK);
    png_set_crc_action(png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
    png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, (png_const_bytep)PNG_CARRIED_CHUNKS,
                                sizeof PNG_CARRIED_CHUNKS / (PNG_TYPE_BYTES + 1));
    png_read_info(png, reader->info);
    TRY(read_shape(in, compressed_bytes, error));
    return read_metadata(png, reader->info, &in->page.metadata, error);
}

static conv_status open_png(decoder *in, conv_error *error) {
    TRAP_SET(&((png_reader *)in->state)->guard, error);
    return read_header(in, error);
}

/* Each row starts as its indices. */
static conv_status look_up(const png_reader *reader, const conv_image *rows, conv_error *error) {
    for (int64_t y = 0; y < rows->height; y++) {
        uint8_t *row = image_row(rows, y);
        for (int64_t x = rows->width - 1; x >= 0; x--) {
            int index = row[x];
            if (index >= reader->colours)
                return BAD_FILE(error, "damaged PNG: a pixel has colour %d of a palette of %d",
                                index, reader->colours);
            for (int c = 0; c < rows->channels; c++)
                row[x * rows->channels + c] = reader->palette[index][c];
        }
    }
    return CONV_OK;
}

static conv_status decode(png_reader *reader, const conv_image *rows, bool ends_image,
                          conv_error *error) {
    for (int pass = 0; pass < reader->passes; pass++)
        for (int64_t y = 0; y < rows->height; y++)
            png_read_row(reader->png, image_row(rows, y), NULL);
    if (ends_image)
        png_read_end(reader->png, NULL);
    return reader->colours ? look_up(reader, rows, error) : CONV_OK;
}

static conv_status read_png(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    png_reader *reader = in->state;
    TRAP_SET(&reader->guard, error);
    if (reader->passes == 1)
        return decode(reader, rows, y + rows->height == in->page.shape.height, error);
    if (!reader->whole.data) {
        reader->whole = in->page.shape;
        TRY(image_allocate(&reader->whole, error));
        TRY(decode(reader, &reader->whole, true, error));
    }
    conv_image wanted = image_rows(&reader->whole, y, rows->height);
    image_copy(&wanted, rows);
    return CONV_OK;
}

static void close_png(decoder *in) {
    png_reader *reader = in->state;
    png_destroy_read_struct(&reader->png, &reader->info, NULL);
    free(reader->whole.data);
}

const decoder_methods png_decoder = {
    .state_size = sizeof(png_reader),
    .open = open_png,
    .read = read_png,
    .close = close_png,
};
