#include "io/formats/tiff_strips.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"

#define STRIP_BYTES (128 * KIB)

enum { FASTEST_LEVEL = 1, BEST_LEVEL = 9 };

static int planes_of(const tiff_strips *strips) {
    return strips->format.is_planar ? strips->format.shape.channels : 1;
}

/* Of one row of one plane. */
static int64_t line_bytes(const tiff_strips *strips) {
    return strips->format.is_mask ? divide_up(strips->format.shape.width, 8)
                                  : image_row_bytes(&strips->format.shape) / planes_of(strips);
}

typedef struct storage_field {
    int tag, type;
    int64_t value, count;
} storage_field;

enum { STORAGE_FIELDS = 9 };

/* A field with a count of 0 is left to its default. */
static void list_fields(const tiff_strips *strips, storage_field list[STORAGE_FIELDS]) {
    const conv_image *shape = &strips->format.shape;
    int format = type_is_float(shape->type)          ? SAMPLEFORMAT_IEEEFP
                 : facts_of(shape->type)->lowest < 0 ? SAMPLEFORMAT_INT
                                                     : SAMPLEFORMAT_UINT;
    bool is_compressed = strips->format.effort != EFFORT_NONE;
    /* Few programs read the predictor for floats or for 64 bits. */
    bool predicts = is_compressed && !strips->format.is_mask && !type_is_float(shape->type) &&
                    type_size(shape->type) < 8;
    const storage_field fields[STORAGE_FIELDS] = {
        {TIFFTAG_IMAGEWIDTH, FIELD_LONG, shape->width, 1},
        {TIFFTAG_IMAGELENGTH, FIELD_LONG, shape->height, 1},
        {TIFFTAG_SAMPLESPERPIXEL, FIELD_SHORT, shape->channels, 1},
        {TIFFTAG_BITSPERSAMPLE, FIELD_SHORT,
         strips->format.is_mask ? 1 : 8 * type_size(shape->type), shape->channels},
        {TIFFTAG_SAMPLEFORMAT, FIELD_SHORT, format,
         format == SAMPLEFORMAT_UINT ? 0 : shape->channels},
        {TIFFTAG_PLANARCONFIG, FIELD_SHORT,
         strips->format.is_planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG, 1},
        {TIFFTAG_COMPRESSION, FIELD_SHORT,
         is_compressed ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE, 1},
        {TIFFTAG_PREDICTOR, FIELD_SHORT, PREDICTOR_HORIZONTAL, predicts},
        {TIFFTAG_ROWSPERSTRIP, FIELD_LONG, strips->rows, 1},
    };
    memcpy(list, fields, sizeof fields);
}

int64_t tiff_strips_bytes(const tiff_strips *strips) {
    return line_bytes(strips) * planes_of(strips) * strips->format.shape.height;
}

static conv_status set_up(tiff_strips *strips, conv_error *error) {
    int64_t row_bytes = line_bytes(strips) * planes_of(strips);
    strips->rows = min64(divide_up(STRIP_BYTES, row_bytes), strips->format.shape.height);
    strips->plain = malloc((size_t)(strips->rows * row_bytes));
    if (!strips->plain)
        return OUT_OF_MEMORY(error);
    TRY(tiff_create(&strips->file, strips->format.big_endian, error));
    storage_field fields[STORAGE_FIELDS];
    list_fields(strips, fields);
    bool is_set = true;
    for (const storage_field *field = fields; field < fields + STORAGE_FIELDS; field++)
        is_set &= !field->count ||
                  TIFFSetField(strips->file.tiff, (uint32_t)field->tag, (int)field->value);
    if (strips->format.effort != EFFORT_NONE)
        is_set &= TIFFSetField(strips->file.tiff, TIFFTAG_ZIPQUALITY,
                               strips->format.effort == EFFORT_BEST ? BEST_LEVEL : FASTEST_LEVEL);
    return tiff_check(&strips->file, is_set, error);
}

static const int strip_lists[] = {TIFFTAG_STRIPOFFSETS, TIFFTAG_STRIPBYTECOUNTS};

/* libtiff's own array. It takes a strip whose entries are 0 for a new one. */
static uint64_t *strip_list(const tiff_strips *strips, int tag) {
    uint64_t *numbers;
    TIFFGetField(strips->file.tiff, (uint32_t)tag, &numbers);
    return numbers;
}

conv_status tiff_strips_start(tiff_strips *strips, strip_format format, int64_t *held,
                              conv_error *error) {
    if (same_shape(&format.shape, &strips->format.shape) &&
        format.is_planar == strips->format.is_planar) {
        for (int i = 0; i < COUNT_OF(strip_lists); i++)
            memset(strip_list(strips, strip_lists[i]), 0,
                   TIFFNumberOfStrips(strips->file.tiff) * sizeof(uint64_t));
    } else {
        tiff_strips_release(strips);
        strips->format = format;
        TRY(set_up(strips, error));
    }
    int copies = format.effort == EFFORT_NONE ? 1 : 3; /* libtiff's: predicted, and compressed */
    *held += copies * strips->rows * line_bytes(strips) * planes_of(strips);
    return CONV_OK;
}

void tiff_strips_release(tiff_strips *strips) {
    strips->file.sink = NULL; /* libtiff would add its own directory */
    tiff_close(&strips->file);
    free(strips->plain);
    *strips = (tiff_strips){0};
}

static void pack_mask(const conv_image *rows, const void *row, uint8_t *line) {
    memset(line, 0, (size_t)divide_up(rows->width, 8));
    for (int64_t x = 0; x < rows->width; x++)
        if (sample_load(row, rows->type, (x + 1) * rows->channels - 1) != 0)
            line[x / 8] |= 0x80 >> x % 8;
}

static void pack_samples(const tiff_strips *strips, const conv_image *rows, const char *row,
                         int plane, uint8_t *line) {
    int64_t size = type_size(rows->type),
            pixel = size * strips->format.shape.channels / planes_of(strips);
    copy_spaced(line, pixel, row + plane * pixel, size * rows->channels, rows->width, pixel);
}

/* Sends one plane of the strip that ends in row `y`. */
static conv_status send_strip(tiff_strips *strips, int plane, int64_t y, int64_t *end,
                              conv_error *error) {
    tiff_file *file = &strips->file;
    int64_t line = line_bytes(strips), filled = y % strips->rows + 1;
    bool is_placed = strips->format.effort == EFFORT_NONE;
    file->end = is_placed
                    ? strips->origin + (plane * strips->format.shape.height + y + 1 - filled) * line
                    : *end;
    uint32_t number =
        (uint32_t)(plane * divide_up(strips->format.shape.height, strips->rows) + y / strips->rows);
    tmsize_t written = TIFFWriteEncodedStrip(
        file->tiff, number, strips->plain + plane * strips->rows * line, filled * line);
    if (!is_placed)
        *end = file->end;
    return tiff_check(file, written >= 0, error);
}

conv_status tiff_strips_write(tiff_strips *strips, int64_t y, const conv_image *rows, sink *out,
                              int64_t *end, conv_error *error) {
    strips->file.sink = out;
    for (int64_t i = 0; i < rows->height; i++, y++)
        for (int plane = 0; plane < planes_of(strips); plane++) {
            uint8_t *line =
                strips->plain + (plane * strips->rows + y % strips->rows) * line_bytes(strips);
            if (strips->format.is_mask)
                pack_mask(rows, image_row(rows, i), line);
            else
                pack_samples(strips, rows, image_row(rows, i), plane, line);
            if ((y + 1) % strips->rows == 0 || y + 1 == strips->format.shape.height)
                TRY(send_strip(strips, plane, y, end, error));
        }
    return CONV_OK;
}

conv_status tiff_strips_describe(const tiff_strips *strips, bool wide, image_metadata *fields,
                                 conv_error *error) {
    storage_field storage[STORAGE_FIELDS];
    list_fields(strips, storage);
    for (const storage_field *field = storage; field < storage + STORAGE_FIELDS; field++)
        TRY(ifd_add_repeated(fields, field->tag, field->type, (uint64_t)field->value, field->count,
                             error));
    for (int i = 0; i < COUNT_OF(strip_lists); i++)
        TRY(ifd_add_numbers(fields, strip_lists[i], wide ? FIELD_WIDE_LONG : FIELD_LONG,
                            strip_list(strips, strip_lists[i]),
                            TIFFNumberOfStrips(strips->file.tiff), error));
    return CONV_OK;
}
