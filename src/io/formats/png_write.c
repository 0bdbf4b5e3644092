#include <png.h>
#include <zlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/codec.h"
#include "io/file/bytes.h"
#include "io/formats/png_chunks.h"
#include "io/formats/trap.h"

enum { DATA_CHUNK_BYTES = 64 * KIB };

/* Level 9 searches four times as far, and finds little more. */
enum { THOROUGH_LEVEL = 8 };

typedef struct png_writer {
    trap guard;
    png_structp png;
    png_infop info;
    blob chunk;
} png_writer;

static void on_error(png_structp png, const char *message) {
    trap *guard = png_get_error_ptr(png);
    trap_spring(guard, BAD_FILE(guard->error, "cannot write PNG: %s", message));
}

static void on_warning(png_structp png, const char *message) {
    (void)png, (void)message;
}

static void on_write(png_structp png, png_bytep data, size_t size) {
    trap *guard = png_get_error_ptr(png);
    trap_check(guard, sink_write(png_get_io_ptr(png), data, (int64_t)size, guard->error));
}

static void on_flush(png_structp png) {
    (void)png;
}

static void set_colour_space(png_structp png, png_infop info, const image_metadata *metadata) {
    const blob *profile = metadata_bytes(metadata, BLOCK_ICC_PROFILE);
    if (profile->size) {
        png_set_option(png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
        png_set_iCCP(png, info, "ICC profile", PNG_COMPRESSION_TYPE_BASE, profile->data,
                     (png_uint_32)profile->size);
    }
}

static void write_header(png_structp png, png_infop info, const conv_image *shape,
                         const image_metadata *metadata) {
    static const int colour_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA,
                                       PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGB_ALPHA};
    png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    png_set_IHDR(png, info, (png_uint_32)shape->width, (png_uint_32)shape->height,
                 8 * type_size(shape->type), colour_types[shape->channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_BASE, PNG_FILTER_TYPE_BASE);
    if (metadata->has_nodata) { /* of a map: GDAL takes the transparent colour for it */
        png_uint_16 level = (png_uint_16)metadata->nodata;
        png_set_tRNS(png, info, NULL, 0, &(png_color_16){0, level, level, level, level});
    }
    png_set_benign_errors(png, true); /* leaves out a profile that does not suit the pixels */
    set_colour_space(png, info, metadata);
    resolution density = resolution_in(metadata->resolution, UNIT_METRE);
    png_uint_32 x = resolution_field(density.x, PNG_UINT_31_MAX);
    png_uint_32 y = resolution_field(density.y, PNG_UINT_31_MAX);
    if (x && y)
        png_set_pHYs(png, info, x, y,
                     density.unit == UNIT_NONE ? PNG_RESOLUTION_UNKNOWN : PNG_RESOLUTION_METER);
    png_write_info(png, info);
}

static void write_chunks(png_writer *writer, const image_metadata *metadata) {
    blob *chunk = &writer->chunk;
    for (int i = 0; i < metadata->block_count; i++) {
        char type[PNG_TYPE_BYTES];
        trap_check(&writer->guard, png_build_chunk(metadata, &metadata->blocks[i], type, chunk,
                                                   writer->guard.error));
        if (chunk->size)
            png_write_chunk(writer->png, (png_const_bytep)type, chunk->data, chunk->size);
        blob_release(chunk);
    }
}

static void set_compression(png_structp png, compression_effort effort) {
    png_set_compression_buffer_size(png, DATA_CHUNK_BYTES);
    if (effort == EFFORT_NONE) {
        png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_NONE);
        png_set_compression_level(png, Z_NO_COMPRESSION);
    } else if (effort == EFFORT_BEST) {
        png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_ALL_FILTERS);
        png_set_compression_level(png, THOROUGH_LEVEL);
        png_set_compression_mem_level(png, MAX_MEM_LEVEL);
    } else { /* The search for matches is most of zlib's time, and a photograph has few to find. */
        png_set_filter(png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
        png_set_compression_level(png, Z_BEST_SPEED);
        png_set_compression_strategy(png, Z_RLE);
    }
}

static conv_status begin_png(encoder *out, const image_metadata *metadata, conv_error *error) {
    png_writer *writer = out->state;
    TRAP_SET(&writer->guard, error);
    png_structp png = writer->png =
        png_create_write_struct(PNG_LIBPNG_VER_STRING, &writer->guard, on_error, on_warning);
    writer->info = png_create_info_struct(png);
    if (!writer->info)
        return OUT_OF_MEMORY(error);
    png_set_write_fn(png, out->sink, on_write, on_flush);
    set_compression(png, out->effort);
    write_header(png, writer->info, &out->shape, metadata);
    if (!png_get_valid(png, writer->info, PNG_INFO_iCCP))
        out->dropped |= metadata_kinds(metadata) & KIND(BLOCK_ICC_PROFILE);
    write_chunks(writer, metadata);
    if (!HOST_IS_BIG_ENDIAN)
        png_set_swap(png);
    return CONV_OK;
}

static conv_status write_png(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    png_writer *writer = out->state;
    TRAP_SET(&writer->guard, error);
    for (int64_t i = 0; i < rows->height; i++)
        png_write_row(writer->png, image_row(rows, i));
    if (y + rows->height == out->shape.height)
        png_write_end(writer->png, NULL);
    return CONV_OK;
}

static void close_png(encoder *out) {
    png_writer *writer = out->state;
    png_destroy_write_struct(&writer->png, &writer->info);
    blob_release(&writer->chunk);
}

const encoder_methods png_encoder = {
    .state_size = sizeof(png_writer),
    .keeps = KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_PNG_COLOUR) | KIND(BLOCK_PNG_SRGB) |
             KIND(BLOCK_EXIF) | KIND(BLOCK_XMP) | KIND(BLOCK_IPTC) | KIND(BLOCK_COMMENT) |
             KIND(BLOCK_PNG_TEXT),
    .begin_page = begin_png,
    .write = write_png,
    .close = close_png,
};
