/* A page is stored in blocks: tiles, or strips, which are tiles as wide as the page. One row of
 * blocks is held at a time, unless a strip is so tall that it is better read line by line. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_samples.h"
#include "io/metadata/ifd.h"

#define TALL_STRIP_BYTES (2 * MIB)

typedef struct tiff_reader {
    tiff_file file;
    tiff_samples samples;
    int64_t block_width, block_height, line_bytes; /* a line is one row of a block */
    int64_t largest_stored_block;
    int64_t unlisted_page_bytes; /* 0 when each page has a directory */
    int planes;
    bool by_line;
    uint8_t *block;
    conv_image held; /* converted rows from `first_held` on; none when read by line */
    int64_t first_held, next_line;
} tiff_reader;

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

static conv_status check_blocks(tiff_reader *reader, conv_error *error) {
    TIFF *tiff = reader->file.tiff;
    uint32_t count = TIFFIsTiled(tiff) ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
    reader->largest_stored_block = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint64_t offset = TIFFGetStrileOffset(tiff, i), size = TIFFGetStrileByteCount(tiff, i);
        if (offset == 0 || size == 0 || (offset | size) > INT64_MAX / 2)
            return BAD_FILE(error,
                            "the file is cut short or its header is wrong: the header promises "
                            "%" PRIu32 " strips or tiles, but number %" PRIu32 " is missing",
                            count, i + 1);
        TRY(source_require(reader->file.source, (int64_t)(offset + size), error));
        reader->largest_stored_block = max64(reader->largest_stored_block, (int64_t)size);
    }
    int64_t least = reader->line_bytes * reader->block_height / best_ratio(tiff);
    return source_require(reader->file.source, least, error);
}

static conv_status read_layout(decoder *in, conv_error *error) {
    tiff_reader *reader = in->state;
    TIFF *tiff = reader->file.tiff;
    tiff_samples *samples = &reader->samples;
    if (tiff_long(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return BAD_FILE(error, "a volume in one TIFF page is not supported; save it as pages");
    TRY(tiff_describe_samples(tiff, samples, error));
    TRY(decoder_set_shape(in, tiff_long(tiff, TIFFTAG_IMAGEWIDTH),
                          tiff_long(tiff, TIFFTAG_IMAGELENGTH), samples->channels, samples->type,
                          error));
    conv_image *shape = &in->page.shape;
    bool is_tiled = TIFFIsTiled(tiff);
    reader->block_width = is_tiled ? tiff_long(tiff, TIFFTAG_TILEWIDTH) : shape->width;
    reader->block_height =
        min64(tiff_long(tiff, is_tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP), shape->height);
    reader->planes = samples->in_planes ? samples->per_pixel : 1;
    reader->line_bytes =
        divide_up(reader->block_width * (samples->per_pixel / reader->planes) * samples->bits, 8);
    TRY(tiff_check(&reader->file,
                   reader->block_height > 0 && reader->block_width > 0 &&
                       reader->block_width <= CONV_MAX_IMAGE_SIDE &&
                       reader->line_bytes ==
                           (is_tiled ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff)),
                   error));
    return check_blocks(reader, error);
}

static bool is_preview(TIFF *tiff) {
    return tiff_long(tiff, TIFFTAG_SUBFILETYPE) & FILETYPE_REDUCEDIMAGE;
}

/* Finds a fault in the last page before the first is filtered. */
static conv_status survey(decoder *in, conv_error *error) {
    tiff_file *file = &((tiff_reader *)in->state)->file;
    image_contents contents = {0};
    for (;;) {
        conv_status status = read_layout(in, error);
        if (status != CONV_OK && contents.pages > 0)
            error_prefix(error, "page %" PRId64, contents.pages + 1);
        TRY(status);
        contents.pages++;
        contents.samples += image_row_samples(&in->page.shape) * in->page.shape.height;
        if (TIFFLastDirectory(file->tiff))
            break;
        TRY(tiff_check(file, TIFFReadDirectory(file->tiff), error));
    }
    in->contents = contents;
    return contents.pages == 1 ? CONV_OK : tiff_check(file, TIFFSetDirectory(file->tiff, 0), error);
}

static bool has_field(const tiff_file *file, int tag) {
    ifd_file fields = ifd_open_source(file->source);
    return ifd_find(&fields, TIFFCurrentDirOffset(file->tiff), tag, &(ifd_field){0});
}

static void release_blocks(tiff_reader *reader) {
    free(reader->block);
    free(reader->held.data);
    reader->block = NULL;
    reader->held = (conv_image){0};
}

static conv_status allocate_blocks(decoder *in, conv_error *error) {
    tiff_reader *reader = in->state;
    bool is_tiled = TIFFIsTiled(reader->file.tiff);
    int64_t block_bytes = reader->line_bytes * reader->block_height;
    reader->by_line = !is_tiled && reader->planes == 1 && !reader->unlisted_page_bytes &&
                      block_bytes > min64(TALL_STRIP_BYTES, in->memory / 4);
    reader->next_line = 0;
    release_blocks(reader);
    int64_t held_bytes = image_row_bytes(&in->page.shape) * reader->block_height;
    /* libtiff reads a block's stored bytes whole. */
    int64_t needed =
        reader->largest_stored_block + (reader->by_line ? 0 : block_bytes + held_bytes);
    TRY(decoder_check_memory(in, needed, is_tiled ? "a row of TIFF tiles" : "a TIFF strip", error));
    reader->block = malloc((size_t)(reader->by_line ? reader->line_bytes : block_bytes));
    if (!reader->block)
        return OUT_OF_MEMORY(error);
    if (reader->by_line)
        return CONV_OK;
    reader->held = in->page.shape;
    reader->held.height = reader->block_height;
    reader->first_held = -1;
    return image_allocate(&reader->held, error);
}

/* A stack over 4 GiB from ImageJ has one directory, and its other pages follow the first. */
static conv_status find_unlisted_pages(decoder *in, conv_error *error) {
    tiff_reader *reader = in->state;
    TIFF *tiff = reader->file.tiff;
    const blob *axes = metadata_bytes(&in->page.metadata, BLOCK_STACK_AXES);
    if (axes->size && strstr((const char *)axes->data, "\"truncated\": true"))
        return BAD_FILE(error, "the stack lists only its first page; save it without `truncate`");
    int64_t pages = tiff_imagej_images(axes);
    if (pages <= 1 || reader->planes > 1 || TIFFIsTiled(tiff) || in->page.metadata.is_compressed)
        return CONV_OK;
    reader->unlisted_page_bytes = reader->line_bytes * in->page.shape.height;
    int64_t room = source_size(in->source) - (int64_t)TIFFGetStrileOffset(tiff, 0);
    if (pages > room / reader->unlisted_page_bytes)
        return BAD_FILE(error, "the file is cut short: it has no room for its %" PRId64 " pages",
                        pages);
    in->contents = (image_contents){.pages = pages, .samples = pages * in->contents.samples};
    return CONV_OK;
}

static conv_status start_page(decoder *in, conv_error *error) {
    tiff_reader *reader = in->state;
    tiff_file *file = &reader->file;
    tiff_samples *samples = &reader->samples;
    if (is_preview(file->tiff) && has_field(file, TIFFTAG_SUBIFD))
        return BAD_FILE(error, "a camera's raw file is not supported; develop it to TIFF first");
    TRY(read_layout(in, error));
    /* Some programs write RGBA without saying what the fourth sample is. */
    if (samples->is_rgb && samples->channels == 4 && !has_field(file, TIFFTAG_EXTRASAMPLES))
        samples->alpha = CONV_ALPHA_STRAIGHT;
    in->page.shape.alpha = samples->alpha;
    in->orientation = tiff_short(file->tiff, TIFFTAG_ORIENTATION);
    in->random_access = true;

    image_metadata *metadata = &in->page.metadata;
    TRY(tiff_read_metadata(file, metadata, error));
    if (in->contents.pages == 1)
        TRY(find_unlisted_pages(in, error));
    if (samples->in_planes || samples->channels != samples->per_pixel) /* the axes change */
        metadata_remove(metadata, KIND(BLOCK_STACK_AXES));
    metadata->colours = samples->is_rgb ? GRAY_OR_RGB : GRAY_BANDS;
    return allocate_blocks(in, error);
}

static conv_status open_tiff(decoder *in, conv_error *error) {
    tiff_reader *reader = in->state;
    reader->file.source = in->source;
    TRY(tiff_open(&reader->file, error));
    TRY(survey(in, error));
    return start_page(in, error);
}

static conv_status seek_page(decoder *in, int64_t page, conv_error *error) {
    tiff_reader *reader = in->state;
    tiff_file *file = &reader->file;
    if (reader->unlisted_page_bytes) {
        file->shift = page * reader->unlisted_page_bytes;
        reader->first_held = -1;
        return CONV_OK;
    }
    TRY(tiff_check(file, TIFFSetDirectory(file->tiff, (tdir_t)page), error));
    return start_page(in, error);
}

static conv_status read_block(tiff_reader *reader, int64_t x, int plane, int64_t rows,
                              conv_error *error) {
    TIFF *tiff = reader->file.tiff;
    uint32_t y = (uint32_t)reader->first_held;
    tmsize_t wanted = rows * reader->line_bytes;
    tmsize_t got =
        TIFFIsTiled(tiff)
            ? TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, (uint32_t)x, y, 0, (uint16_t)plane),
                                  reader->block, wanted)
            : TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, y, (uint16_t)plane), reader->block,
                                   wanted);
    TRY(tiff_check(&reader->file, got == wanted, error));
    const conv_image *held = &reader->held;
    for (int64_t i = 0; i < rows; i++)
        tiff_convert_samples(&reader->samples, plane, reader->block + i * reader->line_bytes,
                             min64(reader->block_width, held->width - x),
                             (char *)image_row(held, i) +
                                 x * held->channels * type_size(held->type));
    return CONV_OK;
}

static conv_status read_row_from_blocks(decoder *in, int64_t y, void *row, conv_error *error) {
    tiff_reader *reader = in->state;
    int64_t first = y - y % reader->block_height;
    if (first != reader->first_held) {
        reader->first_held = first;
        int64_t rows = min64(reader->block_height, in->page.shape.height - first);
        for (int plane = 0; plane < reader->planes; plane++)
            for (int64_t x = 0; x < in->page.shape.width; x += reader->block_width)
                TRY(read_block(reader, x, plane, rows, error));
    }
    memcpy(row, image_row(&reader->held, y - first), (size_t)reader->held.stride);
    return CONV_OK;
}

/* A compressed strip can only be entered at its top. */
static conv_status read_row_by_line(decoder *in, int64_t y, void *row, conv_error *error) {
    tiff_reader *reader = in->state;
    int64_t top = y - y % reader->block_height;
    if (reader->next_line < top || reader->next_line > y)
        reader->next_line = top;
    while (reader->next_line <= y) {
        int got =
            TIFFReadScanline(reader->file.tiff, reader->block, (uint32_t)reader->next_line++, 0);
        TRY(tiff_check(&reader->file, got == 1, error));
    }
    tiff_convert_samples(&reader->samples, 0, reader->block, in->page.shape.width, row);
    return CONV_OK;
}

static conv_status read_tiff(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    const tiff_reader *reader = in->state;
    for (int64_t i = 0; i < rows->height; i++)
        TRY((reader->by_line ? read_row_by_line : read_row_from_blocks)(in, y + i,
                                                                        image_row(rows, i), error));
    return CONV_OK;
}

static void close_tiff(decoder *in) {
    tiff_reader *reader = in->state;
    release_blocks(reader);
    tiff_close(&reader->file);
}

const decoder_methods tiff_decoder = {
    .state_size = sizeof(tiff_reader),
    .open = open_tiff,
    .seek_page = seek_page,
    .read = read_tiff,
    .close = close_tiff,
};
