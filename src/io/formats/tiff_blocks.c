#include "io/formats/tiff_blocks.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"

#define TALL_STRIP_BYTES (2 * MIB)

static bool is_subsampled(const tiff_samples *samples) {
    return samples->cell.width * samples->cell.height > 1;
}

static int64_t bytes_of_rows(const tiff_blocks *blocks, int64_t rows) {
    return blocks->line_bytes * divide_up(rows, blocks->samples.cell.height);
}

/* The most bytes that one stored byte can stand for. */
static int64_t best_ratio(TIFF *tiff) {
    switch (tiff_short(tiff, TIFFTAG_COMPRESSION)) {
    case COMPRESSION_NONE:
        return 1;
    case COMPRESSION_PACKBITS:
    case COMPRESSION_LZW:
    case COMPRESSION_DEFLATE:
    case COMPRESSION_ADOBE_DEFLATE:
        return 4096;
    default:
        return INT64_MAX;
    }
}

/* libtiff answers for tiles under the tags of strips too. */
static uint64_t block_fact(TIFF *tiff, uint32_t tag, uint32_t block) {
    const uint64_t *facts = NULL;
    return TIFFGetField(tiff, tag, &facts) && facts ? facts[block] : 0;
}

/* libtiff pads a list that is too short with zeros, which must not pass for sparse blocks. */
static uint64_t blocks_listed(TIFF *tiff, const ifd_file *fields) {
    ifd_field field;
    int tag = TIFFIsTiled(tiff) ? TIFFTAG_TILEOFFSETS : TIFFTAG_STRIPOFFSETS;
    return ifd_find(fields, TIFFCurrentDirOffset(tiff), tag, &field) ? field.count : 0;
}

static conv_status check_stored(tiff_blocks *blocks, const ifd_file *fields, conv_error *error) {
    TIFF *tiff = blocks->file.tiff;
    uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    uint64_t listed = blocks_listed(tiff, fields);
    blocks->largest_stored = 0;
    blocks->end = (int64_t)ifd_end(fields, TIFFCurrentDirOffset(tiff));
    blocks->is_sparse = false;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = block_fact(tiff, TIFFTAG_STRIPOFFSETS, i);
        uint64_t size = block_fact(tiff, TIFFTAG_STRIPBYTECOUNTS, i);
        if (offset == 0 && size == 0 && i < listed) {
            blocks->is_sparse = true;
            continue;
        }
        if (offset == 0 || size == 0 || (offset | size) > INT64_MAX / 2)
            return BAD_FILE(error,
                            "the file is cut short or its header is wrong: the header promises "
                            "%" PRIu32 " strips or tiles, but number %" PRIu32 " is missing",
                            count, i + 1);
        TRY(source_require(blocks->file.source, (int64_t)(offset + size), error));
        blocks->largest_stored = max64(blocks->largest_stored, (int64_t)size);
        blocks->end = max64(blocks->end, (int64_t)(offset + size));
    }
    int64_t least = bytes_of_rows(blocks, blocks->height) / best_ratio(tiff);
    return source_require(blocks->file.source, blocks->is_sparse ? 0 : least, error);
}

conv_status tiff_blocks_describe(tiff_blocks *blocks, const conv_image *shape,
                                 const ifd_file *fields, conv_error *error) {
    TIFF *tiff = blocks->file.tiff;
    const tiff_samples *samples = &blocks->samples;
    blocks->page_height = shape->height;
    blocks->held =
        (conv_image){.width = shape->width, .channels = samples->channels, .type = samples->type};
    bool is_tiled = TIFFIsTiled(tiff);
    blocks->width = is_tiled ? tiff_long(tiff, TIFFTAG_TILEWIDTH) : shape->width;
    blocks->height =
        min64(tiff_long(tiff, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP), shape->height);
    blocks->planes = samples->in_planes ? samples->per_pixel : 1;
    int64_t line_bytes =
        divide_up(blocks->width * (samples->per_pixel / blocks->planes) * samples->bits, 8);
    blocks->line_bytes =
        is_subsampled(samples) ? tiff_ycbcr_bytes(samples->cell, blocks->width) : line_bytes;
    bool agrees = is_subsampled(samples) ||
                  line_bytes == (is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff));
    TRY(tiff_check(&blocks->file,
                   agrees && blocks->height > 0 && blocks->width > 0 &&
                       blocks->width <= CONV_MAX_IMAGE_SIDE &&
                       blocks->width * blocks->height <= CONV_MAX_SAMPLES,
                   error));
    return check_stored(blocks, fields, error);
}

int64_t tiff_blocks_plan(tiff_blocks *blocks, int64_t memory) {
    TIFF *tiff = blocks->file.tiff;
    blocks->by_line = !TIFFIsTiled(tiff) && blocks->planes == 1 && !blocks->is_sparse &&
                      !blocks->samples.is_ycbcr && !blocks->is_shifted &&
                      blocks->line_bytes * blocks->height > min64(TALL_STRIP_BYTES, memory / 4);
    blocks->held.height = blocks->by_line ? 1 : blocks->height;
    /* libtiff reads a block's stored bytes whole. */
    return blocks->largest_stored + bytes_of_rows(blocks, blocks->held.height) +
           image_row_bytes(&blocks->held) * blocks->held.height;
}

static conv_status read_block(tiff_blocks *blocks, int64_t x, int plane, conv_error *error) {
    TIFF *tiff = blocks->file.tiff;
    uint32_t y = (uint32_t)blocks->first_held;
    uint32_t number = TIFFIsTiled(tiff) ? TIFFComputeTile(tiff, (uint32_t)x, y, 0, (uint16_t)plane)
                                        : TIFFComputeStrip(tiff, y, (uint16_t)plane);
    int64_t rows = min64(blocks->height, blocks->page_height - y);
    tmsize_t wanted = bytes_of_rows(blocks, rows);
    bool is_stored = !blocks->is_sparse || block_fact(tiff, TIFFTAG_STRIPBYTECOUNTS, number);
    if (is_stored) {
        tmsize_t got = TIFFIsTiled(tiff)
                           ? TIFFReadEncodedTile(tiff, number, blocks->block, wanted)
                           : TIFFReadEncodedStrip(tiff, number, blocks->block, wanted);
        TRY(tiff_check(&blocks->file, got == wanted, error));
    } else {
        memset(blocks->block, 0, (size_t)wanted);
    }
    const tiff_samples *samples = &blocks->samples;
    conv_image place = image_rows(&blocks->held, 0, rows);
    place.data = (char *)place.data + x * place.channels * type_size(place.type);
    place.width = min64(blocks->width, place.width - x);
    for (int64_t i = 0; i < rows; i++) {
        const uint8_t *line = blocks->block + i / samples->cell.height * blocks->line_bytes;
        if (is_subsampled(samples))
            tiff_ycbcr_spread(samples->cell, line, i, place.width, image_row(&place, i));
        else
            tiff_convert_samples(samples, plane, line, place.width, image_row(&place, i));
    }
    bool completes_ycbcr = samples->is_ycbcr && is_stored && plane == blocks->planes - 1;
    return completes_ycbcr ? tiff_ycbcr_to_rgb(tiff, &place, error) : CONV_OK;
}

static conv_status read_blocks(tiff_blocks *blocks, int64_t y, conv_error *error) {
    blocks->first_held = y - y % blocks->height;
    for (int plane = 0; plane < blocks->planes; plane++)
        for (int64_t x = 0; x < blocks->held.width; x += blocks->width)
            TRY(read_block(blocks, x, plane, error));
    return CONV_OK;
}

/* A compressed strip can only be entered at its top. */
static conv_status read_line(tiff_blocks *blocks, int64_t y, conv_error *error) {
    int64_t top = y - y % blocks->height;
    if (blocks->first_held < top || blocks->first_held > y)
        blocks->first_held = top - 1;
    while (blocks->first_held < y) {
        int got =
            TIFFReadScanline(blocks->file.tiff, blocks->block, (uint32_t)++blocks->first_held, 0);
        TRY(tiff_check(&blocks->file, got == 1, error));
    }
    tiff_convert_samples(&blocks->samples, 0, blocks->block, blocks->held.width, blocks->held.data);
    return CONV_OK;
}

/* One buffer serves page after page, or the heap would grow ragged. */
static conv_status make_room(tiff_blocks *blocks, conv_error *error) {
    conv_image *held = &blocks->held;
    held->stride = image_row_bytes(held);
    int64_t block_bytes = round_up(bytes_of_rows(blocks, held->height), sizeof(double));
    int64_t bytes = block_bytes + held->stride * held->height;
    if (bytes != blocks->room) {
        free(blocks->block);
        blocks->block = malloc((size_t)bytes);
        blocks->room = blocks->block ? bytes : 0;
    }
    if (!blocks->block)
        return OUT_OF_MEMORY(error);
    held->data = blocks->block + block_bytes;
    blocks->first_held = -held->height;
    return CONV_OK;
}

conv_status tiff_blocks_row(tiff_blocks *blocks, int64_t y, const char **row, conv_error *error) {
    conv_image *held = &blocks->held;
    if (!held->data)
        TRY(make_room(blocks, error));
    if (y < blocks->first_held || y >= blocks->first_held + held->height)
        TRY((blocks->by_line ? read_line : read_blocks)(blocks, y, error));
    *row = image_row(held, y - blocks->first_held);
    return CONV_OK;
}

void tiff_blocks_shift(tiff_blocks *blocks, int64_t shift) {
    blocks->file.shift = shift;
    blocks->held.data = NULL;
}

void tiff_blocks_close(tiff_blocks *blocks) {
    free(blocks->block);
    tiff_close(&blocks->file);
}
