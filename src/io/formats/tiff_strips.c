#include "io/formats/tiff_strips.h"

#include <stdlib.h>
#include <tiff.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"

#define STRIP_BYTES (128 * KIB)

enum { FASTEST_LEVEL = 1, BEST_LEVEL = 9 };

/* libdeflate is twice as fast as zlib, and libtiff has loaded it already where it exists. */
#ifdef HAVE_LIBDEFLATE
#include <libdeflate.h>

static bool deflate_strip(tiff_strips *strips, int level, const void *from, size_t size,
                          size_t *packed_size) {
    if (!strips->compressor)
        strips->compressor = libdeflate_alloc_compressor(level);
    return strips->compressor &&
           (*packed_size = libdeflate_zlib_compress(strips->compressor, from, size, strips->packed,
                                                    *packed_size));
}

static void release_compressor(tiff_strips *strips) {
    libdeflate_free_compressor(strips->compressor);
}
#else
#include <zlib.h>

static bool deflate_strip(tiff_strips *strips, int level, const void *from, size_t size,
                          size_t *packed_size) {
    uLongf length = *packed_size;
    bool succeeded = compress2(strips->packed, &length, from, size, level) == Z_OK;
    *packed_size = length;
    return succeeded;
}

static void release_compressor(tiff_strips *strips) {
    (void)strips;
}
#endif

static int planes_of(const tiff_strips *strips) {
    return strips->is_planar ? strips->shape.channels : 1;
}

/* Of one row of one plane. */
static int64_t line_bytes(const tiff_strips *strips) {
    return strips->is_mask ? divide_up(strips->shape.width, 8)
                           : image_row_bytes(&strips->shape) / planes_of(strips);
}

/* Deflate adds 5 bytes to each few thousand that it cannot shrink. */
static int64_t packed_room(const tiff_strips *strips) {
    int64_t plain = strips->rows * line_bytes(strips);
    return strips->effort == EFFORT_NONE ? 0 : plain + plain / 256 + KIB;
}

/* Few programs read the predictor for floats or for 64 bits. */
static bool takes_differences(const tiff_strips *strips) {
    conv_type type = strips->shape.type;
    return strips->effort != EFFORT_NONE && !strips->is_mask && !type_is_float(type) &&
           type_size(type) < 8;
}

int64_t tiff_strips_bytes(const tiff_strips *strips) {
    return line_bytes(strips) * planes_of(strips) * strips->shape.height;
}

conv_status tiff_strips_start(tiff_strips *strips, int64_t *held, conv_error *error) {
    int64_t row_bytes = line_bytes(strips) * planes_of(strips);
    strips->rows = min64(divide_up(STRIP_BYTES, row_bytes), strips->shape.height);
    strips->count = divide_up(strips->shape.height, strips->rows);
    int64_t total = strips->count * planes_of(strips);
    strips->offsets = calloc((size_t)total, 2 * sizeof *strips->offsets);
    strips->plain = malloc((size_t)(strips->rows * row_bytes + packed_room(strips)));
    if (!strips->offsets || !strips->plain)
        return OUT_OF_MEMORY(error);
    strips->sizes = strips->offsets + total;
    strips->packed = strips->plain + strips->rows * row_bytes;
    *held += strips->rows * row_bytes + packed_room(strips);
    return CONV_OK;
}

void tiff_strips_release(tiff_strips *strips) {
    release_compressor(strips);
    free(strips->offsets);
    free(strips->plain);
    *strips = (tiff_strips){0};
}

/* Each sample but the first `step` becomes its difference from the one `step` before it. */
static void subtract(void *line, int64_t count, int step, int size) {
#define SUBTRACT(type)                                                                             \
    for (int64_t i = count - 1; size == sizeof(type) && i >= step; i--)                            \
    ((type *)line)[i] -= ((type *)line)[i - step]
    SUBTRACT(uint8_t);
    SUBTRACT(uint16_t);
    SUBTRACT(uint32_t);
#undef SUBTRACT
}

static void pack_mask(const conv_image *rows, const void *row, uint8_t *line) {
    memset(line, 0, (size_t)divide_up(rows->width, 8));
    for (int64_t x = 0; x < rows->width; x++)
        if (sample_load(row, rows->type, (x + 1) * rows->channels - 1) != 0)
            line[x / 8] |= 0x80 >> x % 8;
}

static void pack_samples(const tiff_strips *strips, const conv_image *rows, const char *row,
                         int plane, uint8_t *line) {
    int size = type_size(rows->type), step = strips->shape.channels / planes_of(strips);
    int64_t pixel = (int64_t)size * step;
    copy_spaced(line, pixel, row + plane * pixel, (int64_t)size * rows->channels, rows->width,
                pixel);
    if (takes_differences(strips))
        subtract(line, rows->width * step, step, size);
    if (size > 1 && strips->big_endian != HOST_IS_BIG_ENDIAN)
        swap_samples(line, line, rows->width * step, size);
}

/* Sends one plane of the strip that ends in row `y`. */
static conv_status send_strip(tiff_strips *strips, int plane, int64_t y, sink *out, int64_t *end,
                              conv_error *error) {
    int64_t line = line_bytes(strips), filled = y % strips->rows + 1, size = filled * line;
    int64_t offset = strips->origin + (plane * strips->shape.height + y + 1 - filled) * line;
    const uint8_t *bytes = strips->plain + plane * strips->rows * line;
    if (strips->effort != EFFORT_NONE) {
        size_t packed_size = (size_t)packed_room(strips);
        int level = strips->effort == EFFORT_BEST ? BEST_LEVEL : FASTEST_LEVEL;
        if (!deflate_strip(strips, level, bytes, (size_t)size, &packed_size))
            return OUT_OF_MEMORY(error);
        bytes = strips->packed;
        size = (int64_t)packed_size;
        offset = *end;
        *end += size;
    }
    int64_t number = plane * strips->count + y / strips->rows;
    strips->offsets[number] = (uint64_t)offset;
    strips->sizes[number] = (uint64_t)size;
    sink_seek(out, offset);
    return sink_write(out, bytes, size, error);
}

conv_status tiff_strips_write(tiff_strips *strips, int64_t y, const conv_image *rows, sink *out,
                              int64_t *end, conv_error *error) {
    for (int64_t i = 0; i < rows->height; i++, y++)
        for (int plane = 0; plane < planes_of(strips); plane++) {
            uint8_t *line =
                strips->plain + (plane * strips->rows + y % strips->rows) * line_bytes(strips);
            if (strips->is_mask)
                pack_mask(rows, image_row(rows, i), line);
            else
                pack_samples(strips, rows, image_row(rows, i), plane, line);
            if ((y + 1) % strips->rows == 0 || y + 1 == strips->shape.height)
                TRY(send_strip(strips, plane, y, out, end, error));
        }
    return CONV_OK;
}

conv_status tiff_strips_describe(const tiff_strips *strips, bool wide, image_metadata *fields,
                                 conv_error *error) {
    const conv_image *shape = &strips->shape;
    int format = type_is_float(shape->type)          ? SAMPLEFORMAT_IEEEFP
                 : facts_of(shape->type)->lowest < 0 ? SAMPLEFORMAT_INT
                                                     : SAMPLEFORMAT_UINT;
    const struct {
        int tag, type;
        int64_t value, count;
    } plain_fields[] = {
        {TIFFTAG_IMAGEWIDTH, FIELD_LONG, shape->width, 1},
        {TIFFTAG_IMAGELENGTH, FIELD_LONG, shape->height, 1},
        {TIFFTAG_SAMPLESPERPIXEL, FIELD_SHORT, shape->channels, 1},
        {TIFFTAG_BITSPERSAMPLE, FIELD_SHORT, strips->is_mask ? 1 : 8 * type_size(shape->type),
         shape->channels},
        {TIFFTAG_SAMPLEFORMAT, FIELD_SHORT, format,
         format == SAMPLEFORMAT_UINT ? 0 : shape->channels},
        {TIFFTAG_PLANARCONFIG, FIELD_SHORT,
         strips->is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG, 1},
        {TIFFTAG_COMPRESSION, FIELD_SHORT,
         strips->effort == EFFORT_NONE ? COMPRESSION_NONE : COMPRESSION_ADOBE_DEFLATE, 1},
        {TIFFTAG_PREDICTOR, FIELD_SHORT, PREDICTOR_HORIZONTAL, takes_differences(strips)},
        {TIFFTAG_ROWSPERSTRIP, FIELD_LONG, strips->rows, 1},
    };
    for (int i = 0; i < COUNT_OF(plain_fields); i++)
        TRY(ifd_add_repeated(fields, plain_fields[i].tag, plain_fields[i].type,
                             (uint64_t)plain_fields[i].value, plain_fields[i].count, error));
    int type = wide ? FIELD_WIDE_LONG : FIELD_LONG;
    int64_t total = strips->count * planes_of(strips);
    TRY(ifd_add_numbers(fields, TIFFTAG_STRIPOFFSETS, type, strips->offsets, total, error));
    return ifd_add_numbers(fields, TIFFTAG_STRIPBYTECOUNTS, type, strips->sizes, total, error);
}
