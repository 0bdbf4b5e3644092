/* Writes pages of interleaved strips, compressed without loss if the input's were compressed. */
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/formats/tiff_metadata.h"

#define STRIP_BYTES (128 * KIB)
#define DIRECTORY_BYTES (4 * KIB)

enum { FASTEST_DEFLATE = 1 };

typedef struct tiff_writer {
    tiff_file file;
    bool compresses;
    conv_image strip; /* a copy of the rows, since libtiff changes what it is given */
} tiff_writer;

/* Judges by the first page, with a margin for data that grows when it is compressed. */
static bool needs_big_tiff(const encoder *out, const image_metadata *metadata) {
    double pixels = (double)out->contents.samples * type_size(out->shape.type);
    double page = (double)(DIRECTORY_BYTES + metadata->block_bytes);
    return 1.01 * pixels + (double)out->contents.pages * page > UINT32_MAX;
}

static void describe_samples(TIFF *tiff, const conv_image *shape, bool has_gray_bands) {
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, (uint32_t)shape->width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, (uint32_t)shape->height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, shape->channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 8 * type_size(shape->type));
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT,
                 shape->type == CONV_F32 ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    bool is_rgb = shape->channels >= 3 && !has_gray_bands;
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
    int extra_count = shape->channels - (is_rgb ? 3 : 1);
    if (extra_count == 0)
        return;
    uint16_t extras[3] = {EXTRASAMPLE_UNSPECIFIED};
    if (shape->alpha != CONV_ALPHA_NONE)
        extras[extra_count - 1] =
            shape->alpha == CONV_ALPHA_STRAIGHT ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_ASSOCALPHA;
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, extra_count, extras);
}

static void set_deflate(TIFF *tiff, conv_type type) {
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
    TIFFSetField(tiff, TIFFTAG_ZIPQUALITY, FASTEST_DEFLATE);
    if (type != CONV_F32) /* few programs read the predictor for floats */
        TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
}

static conv_status begin_page(encoder *out, const image_metadata *metadata, conv_error *error) {
    tiff_writer *writer = out->state;
    tiff_file *file = &writer->file;
    if (!file->tiff) {
        TRY(sink_allow_seeking(out->sink, error));
        *file = (tiff_file){.sink = out->sink, .is_big = needs_big_tiff(out, metadata)};
        TRY(tiff_open(file, error));
    }
    /* ImageJ takes an uncompressed stack of its own to have no directories between the pages. */
    writer->compresses |= metadata->is_compressed ||
                          tiff_imagej_images(metadata_bytes(metadata, BLOCK_STACK_AXES)) > 1;
    free(writer->strip.data);
    writer->strip = out->shape;
    writer->strip.height =
        min64(divide_up(STRIP_BYTES, image_row_bytes(&out->shape)), out->shape.height);
    TRY(image_allocate(&writer->strip, error));

    describe_samples(file->tiff, &out->shape, metadata->colours == GRAY_BANDS);
    if (writer->compresses)
        set_deflate(file->tiff, out->shape.type);
    TIFFSetField(file->tiff, TIFFTAG_ROWSPERSTRIP, (uint32_t)writer->strip.height);
    TRY(tiff_write_metadata(file, metadata, out->shape.type, error));
    return tiff_check(file, true, error);
}

static conv_status write_tiff(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    tiff_writer *writer = out->state;
    const conv_image *strip = &writer->strip;
    for (int64_t i = 0; i < rows->height; i++, y++) {
        int64_t filled = y % strip->height + 1;
        memcpy(image_row(strip, filled - 1), image_row(rows, i), (size_t)strip->stride);
        if (filled < strip->height && y + 1 < out->shape.height)
            continue;
        tmsize_t written = TIFFWriteEncodedStrip(writer->file.tiff, (uint32_t)(y / strip->height),
                                                 strip->data, filled * strip->stride);
        TRY(tiff_check(&writer->file, written >= 0, error));
    }
    if (y < out->shape.height)
        return CONV_OK;
    return tiff_check(&writer->file, TIFFWriteDirectory(writer->file.tiff), error);
}

static void close_tiff(encoder *out) {
    tiff_writer *writer = out->state;
    tiff_close(&writer->file);
    free(writer->strip.data);
}

const encoder_methods tiff_encoder = {
    .state_size = sizeof(tiff_writer),
    .keeps = KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_EXIF) | KIND(BLOCK_STACK_AXES),
    .begin_page = begin_page,
    .write = write_tiff,
    .close = close_tiff,
};
