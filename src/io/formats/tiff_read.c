/* A TIFF's pages, each with its mask as a last channel. */
#include <inttypes.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"
#include "io/formats/tiff_blocks.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_pages.h"
#include "io/metadata/imagej.h"
#include "io/metadata/ome.h"

typedef struct tiff_reader {
    ifd_file fields;
    blob pages; /* of tiff_page */
    bool holds_intensities, has_mask, is_imagej;
    calibration calibration; /* which ImageJ gives on the first page, for all */
    tiff_blocks picture, mask;
    int64_t unlisted_page_bytes; /* 0 when each page has a directory */
} tiff_reader;

static const tiff_page *listed_page(const tiff_reader *reader, int64_t page) {
    return (const tiff_page *)reader->pages.data + page;
}

static conv_status describe_mask(tiff_reader *reader, uint64_t directory, const conv_image *shape,
                                 conv_error *error) {
    tiff_blocks *mask = &reader->mask;
    TRY(tiff_turn_to(&mask->file, directory, error));
    TRY(tiff_describe_samples(mask->file.tiff, true, &mask->samples, error));
    if (tiff_long(mask->file.tiff, TIFFTAG_IMAGEWIDTH) != shape->width ||
        tiff_long(mask->file.tiff, TIFFTAG_IMAGELENGTH) != shape->height)
        return BAD_FILE(error, "damaged TIFF: its mask has another size");
    return tiff_blocks_describe(mask, shape, &reader->fields, error);
}

/* Sets the page's shape, and checks that the file can hold it. */
static conv_status describe_page(decoder *in, const tiff_page *page, conv_error *error) {
    tiff_reader *reader = in->state;
    tiff_blocks *picture = &reader->picture;
    tiff_samples *samples = &picture->samples;
    TRY(tiff_survey_fields(in, &reader->fields, page->directory, error));
    TRY(tiff_turn_to(&picture->file, page->directory, error));
    TIFF *tiff = picture->file.tiff;
    if (tiff_long(tiff, TIFFTAG_IMAGEDEPTH) > 1)
        return BAD_FILE(error, "a volume in one TIFF page is not supported; save it as pages");
    TRY(tiff_describe_samples(tiff, reader->holds_intensities, samples, error));
    /* Some programs write RGBA without saying what the fourth sample is. */
    if (samples->colours == GRAY_OR_RGB && samples->per_pixel == 4 &&
        !ifd_find(&reader->fields, page->directory, TIFFTAG_EXTRASAMPLES, &(ifd_field){0}))
        samples->alpha = CONV_ALPHA_STRAIGHT;
    reader->has_mask = page->mask != 0;
    TRY(decoder_set_shape(in, tiff_long(tiff, TIFFTAG_IMAGEWIDTH),
                          tiff_long(tiff, TIFFTAG_IMAGELENGTH),
                          samples->channels + reader->has_mask, samples->type, error));
    conv_image *shape = &in->page.shape;
    shape->alpha = reader->has_mask ? CONV_ALPHA_MASK : samples->alpha;
    TRY(tiff_blocks_describe(picture, shape, &reader->fields, error));
    return reader->has_mask ? describe_mask(reader, page->mask, shape, error) : CONV_OK;
}

/* Finds a fault in the last page before the first is filtered. */
static conv_status survey(decoder *in, conv_error *error) {
    const tiff_reader *reader = in->state;
    image_contents *contents = &in->contents;
    for (int64_t page = 0; page < contents->pages; page++) {
        conv_image before = in->page.shape;
        conv_status status = describe_page(in, listed_page(reader, page), error);
        if (status != CONV_OK && page > 0)
            error_prefix(error, "page %" PRId64, page + 1);
        TRY(status);
        in->end = max64(in->end, max64(reader->picture.end, reader->mask.end));
        contents->pages_differ |= page > 0 && !same_shape(&before, &in->page.shape);
        contents->samples += image_row_samples(&in->page.shape) * in->page.shape.height;
    }
    return CONV_OK;
}

/* A stack over 4 GiB from ImageJ has one directory, and its other pages follow the first. A page
 * that was taken out of a stack may keep the description, but nothing of the kind follows it. */
static conv_status find_unlisted_pages(decoder *in, conv_error *error) {
    tiff_reader *reader = in->state;
    tiff_blocks *picture = &reader->picture;
    TIFF *tiff = picture->file.tiff;
    int64_t pages = tiff_pages_promised(&in->page, picture->samples.per_pixel);
    if (pages == 1 || TIFFIsTiled(tiff) || in->page.metadata.is_compressed || reader->has_mask ||
        picture->is_sparse || picture->samples.is_ycbcr)
        return CONV_OK;
    uint64_t directory = listed_page(reader, 0)->directory;
    uint64_t start = ifd_offset(&reader->fields, directory, TIFFTAG_STRIPOFFSETS);
    int64_t page_bytes = picture->line_bytes * in->page.shape.height * picture->planes;
    int64_t room = source_size(in->source) - (int64_t)start;
    if (pages <= room / page_bytes) {
        in->tiff.has_unlisted_pages = true;
        reader->unlisted_page_bytes = page_bytes;
        picture->is_shifted = true;
        in->end = max64(in->end, (int64_t)start + pages * page_bytes);
        in->contents = (image_contents){.pages = pages, .samples = pages * in->contents.samples};
    } else if (directory < start && room > round_up(page_bytes, 2)) {
        return BAD_FILE(error, "the file is cut short: it has no room for its %" PRId64 " pages",
                        pages);
    }
    return CONV_OK;
}

/* Makes the metadata describe the samples as they are read, not as they are stored. */
static void follow_samples(image_metadata *metadata, const tiff_samples *samples) {
    metadata->colours = samples->colours;
    metadata->is_planar = samples->in_planes;
    if (samples->palette[0] || samples->is_inverted || samples->colours != GRAY_BANDS)
        metadata_remove(metadata, KIND(BLOCK_LUT));
    metadata->had_class_codes = samples->palette[0] && !samples->palette_is_identity;
}

/* Some viewers show no planes, so a lone picture is written interleaved. Bands stay as they lie. */
static void interleave_picture(image_page *page) {
    image_metadata *metadata = &page->metadata;
    int colours = page->shape.channels - (page->shape.alpha != CONV_ALPHA_NONE);
    if (!metadata->is_planar || (metadata->colours == GRAY_BANDS && colours > 1) ||
        ome_images(metadata_bytes(metadata, BLOCK_STACK_AXES)))
        return;
    metadata->is_planar = false;
    metadata_remove(metadata, KIND(BLOCK_STACK_AXES) | KIND(BLOCK_ARRAY_SHAPE));
}

static conv_status start_page(decoder *in, int64_t number, conv_error *error) {
    tiff_reader *reader = in->state;
    tiff_blocks *picture = &reader->picture;
    const tiff_page *page = listed_page(reader, number);
    image_metadata *metadata = &in->page.metadata;
    TRY(describe_page(in, page, error));
    metadata_release(metadata);
    TRY(tiff_read_metadata(&reader->fields, page->directory, metadata, error));
    follow_samples(metadata, &picture->samples);
    double turn = ifd_number(&reader->fields, page->directory, TIFFTAG_ORIENTATION);
    in->orientation = turn <= TURN_ANTICLOCKWISE ? (orientation)(int)turn : UPRIGHT;
    in->tiff.is_tiled = TIFFIsTiled(picture->file.tiff);
    in->tiff.directory = page->directory == reader->fields.first_directory ? 0 : page->directory;
    if (number == 0) {
        TRY(tiff_read_file_names(in, &reader->fields, error));
        const blob *text = metadata_bytes(metadata, BLOCK_STACK_AXES);
        reader->is_imagej = imagej_describes(text);
        reader->calibration = imagej_calibration(text, &in->page.shape);
    }
    metadata->is_imagej = reader->is_imagej;
    TRY(metadata_calibrate(metadata, &reader->calibration, 1, error));
    if (in->contents.pages == 1)
        TRY(find_unlisted_pages(in, error));
    TRY(tiff_arrange_pages(&in->page, picture->samples.per_pixel, number == 0, &in->contents,
                           error));
    if (in->contents.pages == 1)
        interleave_picture(&in->page);
    in->tiff.is_stack |= in->contents.pages > 1 && metadata_find(metadata, BLOCK_STACK_AXES, 0);
    int64_t bytes = tiff_blocks_plan(picture, in->memory) +
                    (reader->has_mask ? tiff_blocks_plan(&reader->mask, in->memory) : 0);
    return decoder_check_memory(
        in, bytes, TIFFIsTiled(picture->file.tiff) ? "a row of TIFF tiles" : "a TIFF strip", error);
}

static conv_status open_tiff(decoder *in, conv_error *error) {
    tiff_reader *reader = in->state;
    reader->picture.file.source = reader->mask.file.source = in->source;
    reader->fields = ifd_open_source(in->source);
    TRY(source_check(in->source, error));
    image_metadata *first = &in->page.metadata;
    TRY(tiff_survey_fields(in, &reader->fields, reader->fields.first_directory, error));
    TRY(tiff_read_metadata(&reader->fields, reader->fields.first_directory, first, error));
    TRY(tiff_list_pages(&reader->fields, first, &reader->pages, &in->left_out, error));
    in->contents.pages = (int64_t)(reader->pages.size / sizeof(tiff_page));
    in->random_access = true;
    reader->holds_intensities = tiff_holds_intensities(first, in->contents.pages);
    TRY(survey(in, error));
    return start_page(in, 0, error);
}

static conv_status seek_page(decoder *in, int64_t page, conv_error *error) {
    tiff_reader *reader = in->state;
    if (!reader->unlisted_page_bytes)
        return start_page(in, page, error);
    tiff_blocks_shift(&reader->picture, page * reader->unlisted_page_bytes);
    metadata_remove(&in->page.metadata,
                    KIND(BLOCK_STACK_AXES) | KIND(BLOCK_ARRAY_SHAPE) | KIND(BLOCK_IMAGEJ));
    return CONV_OK;
}

static conv_status read_mask(tiff_blocks *mask, int64_t y, const conv_image *rows, void *to,
                             conv_error *error) {
    const char *row;
    TRY(tiff_blocks_row(mask, y, &row, error));
    double valid = type_full_scale(rows->type);
    for (int64_t x = 0; x < rows->width; x++)
        sample_store(to, rows->type, (x + 1) * rows->channels - 1,
                     sample_load(row, mask->held.type, x * mask->held.channels) != 0 ? valid : 0);
    return CONV_OK;
}

static conv_status read_tiff(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    tiff_reader *reader = in->state;
    int64_t size = type_size(rows->type), pixel = size * reader->picture.samples.channels;
    for (int64_t i = 0; i < rows->height; i++) {
        const char *row;
        TRY(tiff_blocks_row(&reader->picture, y + i, &row, error));
        copy_spaced(image_row(rows, i), size * rows->channels, row, pixel, rows->width, pixel);
        if (reader->has_mask)
            TRY(read_mask(&reader->mask, y + i, rows, image_row(rows, i), error));
    }
    return CONV_OK;
}

static void close_tiff(decoder *in) {
    tiff_reader *reader = in->state;
    tiff_blocks_close(&reader->picture);
    tiff_blocks_close(&reader->mask);
    blob_release(&reader->pages);
}

const decoder_methods tiff_decoder = {
    .state_size = sizeof(tiff_reader),
    .open = open_tiff,
    .seek_page = seek_page,
    .read = read_tiff,
    .close = close_tiff,
};
