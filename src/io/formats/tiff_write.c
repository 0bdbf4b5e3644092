/* Lays out a TIFF. libtiff writes the pixels, but not the directories, since it cannot
 * - keep an uncompressed stack's pixels in one piece, as ImageJ and memory maps need;
 * - choose between TIFF and BigTIFF at the end, when the compressed size or the frames are known;
 * - copy fields that it does not know, as in EXIF, or a resolution that no float holds. */
#include <tiff.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"
#include "io/formats/tiff_metadata.h"
#include "io/formats/tiff_strips.h"
#include "io/metadata/ifd_bytes.h"
#include "io/metadata/imagej.h"
#include "io/metadata/ome.h"

#define DIRECTORY_BYTES (4 * KIB)

enum { HEADER_BYTES = 16 };

/* A list of directories. A file that might pass 4 GiB gets a classic one and BigTIFF's, and its
 * header leads to the classic one if that has lasted. */
typedef struct chain {
    bool is_alive;
    uint64_t first, link;
    uint64_t description; /* where the first directory gives its size and offset */
} chain;

enum { CLASSIC, WIDE };

typedef struct tiff_writer {
    bool big_endian;
    compression_effort effort;
    chain chains[2];
    int64_t end, reserved, reserved_end; /* the rest of the room for a stack's pixels */
    image_metadata metadata;
    bool has_mask;
    tiff_strips picture, mask;
    blob ome, types; /* the first page's XML, if the pages differ, and each one's conv_type */
} tiff_writer;

/* The stored labels, if they are as many as are needed; otherwise only the last can be alpha. */
static conv_status describe_extras(const tiff_writer *writer, int count, image_metadata *fields,
                                   conv_error *error) {
    const blob *labels = metadata_bytes(&writer->metadata, BLOCK_TIFF_BANDS);
    if (count <= 0)
        return CONV_OK;
    if (labels->size == (size_t)count * sizeof(uint16_t))
        return ifd_add(fields, TIFFTAG_EXTRASAMPLES, FIELD_SHORT, labels->data, labels->size,
                       error);
    TRY(ifd_add_repeated(fields, TIFFTAG_EXTRASAMPLES, FIELD_SHORT, EXTRASAMPLE_UNSPECIFIED, count,
                         error));
    conv_alpha alpha = writer->picture.format.shape.alpha;
    if (alpha == CONV_ALPHA_STRAIGHT || alpha == CONV_ALPHA_PREMULTIPLIED)
        ((uint16_t *)fields->blocks[fields->block_count - 1].bytes.data)[count - 1] =
            alpha == CONV_ALPHA_STRAIGHT ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_ASSOCALPHA;
    return CONV_OK;
}

/* ImageJ gives deeper samples a LUT of 256 entries too, but does not call them a palette. */
static bool is_palette(const image_metadata *metadata, const conv_image *shape) {
    const metadata_block *lut = metadata_find(metadata, BLOCK_LUT, TIFFTAG_COLORMAP);
    return lut && shape->channels == 1 && (shape->type == CONV_U8 || shape->type == CONV_U16) &&
           lut->bytes.size == 3 * sizeof(uint16_t) << 8 * type_size(shape->type);
}

static conv_status describe_page(const tiff_writer *writer, image_metadata *fields, ifd_builder *to,
                                 conv_error *error) {
    const image_metadata *metadata = &writer->metadata;
    const conv_image *shape = &writer->picture.format.shape;
    int colours = metadata->colours == CMYK                                  ? 4
                  : metadata->colours == GRAY_OR_RGB && shape->channels >= 3 ? 3
                                                                             : 1;
    int photometric = colours == 4                  ? PHOTOMETRIC_SEPARATED
                      : colours == 3                ? PHOTOMETRIC_RGB
                      : is_palette(metadata, shape) ? PHOTOMETRIC_PALETTE
                      : metadata_find(metadata, BLOCK_LUT, TIFFTAG_PHOTOMETRIC)
                          ? PHOTOMETRIC_MINISWHITE
                          : PHOTOMETRIC_MINISBLACK;
    TRY(ifd_add_repeated(fields, TIFFTAG_PHOTOMETRIC, FIELD_SHORT, photometric, 1, error));
    TRY(describe_extras(writer, shape->channels - colours, fields, error));
    TRY(tiff_strips_describe(&writer->picture, to->layout.wide, fields, error));
    return tiff_write_metadata(metadata, shape, fields, to, error);
}

static conv_status describe_mask(const tiff_writer *writer, image_metadata *fields, ifd_builder *to,
                                 conv_error *error) {
    TRY(ifd_add_repeated(fields, TIFFTAG_SUBFILETYPE, FIELD_LONG, FILETYPE_MASK, 1, error));
    TRY(ifd_add_repeated(fields, TIFFTAG_PHOTOMETRIC, FIELD_SHORT, PHOTOMETRIC_MASK, 1, error));
    return tiff_strips_describe(&writer->mask, to->layout.wide, fields, error);
}

static conv_status write_at(encoder *out, uint64_t offset, const void *data, size_t size,
                            conv_error *error) {
    sink_seek(out->sink, (int64_t)offset);
    return sink_write(out->sink, data, (int64_t)size, error);
}

static conv_status append_directory(encoder *out, bool of_mask, image_metadata *fields,
                                    ifd_builder *to, conv_error *error) {
    tiff_writer *writer = out->state;
    chain *list = &writer->chains[to->layout.wide];
    TRY((of_mask ? describe_mask : describe_page)(writer, fields, to, error));
    uint64_t directory = to->origin + to->bytes.size, link = list->link;
    TRY(ifd_append_fields(to, fields, &list->link, error));
    list->is_alive = to->layout.wide || to->origin + to->bytes.size <= UINT32_MAX;
    if (!list->is_alive)
        return CONV_OK;
    TRY(write_at(out, to->origin, to->bytes.data, to->bytes.size, error));
    writer->end = (int64_t)(to->origin + to->bytes.size);
    if (!link) {
        list->first = directory;
        const metadata_block *text =
            metadata_find(fields, BLOCK_TIFF_FIELD, TIFFTAG_IMAGEDESCRIPTION);
        if (text)
            list->description =
                entry_offset(to->layout, directory, text - fields->blocks) + ENTRY_COUNT;
        return CONV_OK;
    }
    uint8_t offset[sizeof directory];
    int size = to->layout.wide ? 8 : 4;
    store_number(offset, size, writer->big_endian, directory);
    return write_at(out, link, offset, (size_t)size, error);
}

static conv_status write_directory(encoder *out, bool of_mask, conv_error *error) {
    tiff_writer *writer = out->state;
    for (int kind = CLASSIC; kind <= WIDE; kind++) {
        if (!writer->chains[kind].is_alive)
            continue;
        image_metadata fields = {0};
        ifd_builder to = {.layout = {writer->big_endian, kind == WIDE},
                          .origin = (uint64_t)round_up(writer->end, 2)};
        conv_status status = append_directory(out, of_mask, &fields, &to, error);
        metadata_release(&fields);
        blob_release(&to.bytes);
        TRY(status);
    }
    if (writer->chains[CLASSIC].is_alive || writer->chains[WIDE].is_alive)
        return CONV_OK;
    return BAD_FILE(error, "the later pages take the TIFF past 4 GiB, which the first did not "
                           "foretell; filter them apart");
}

static conv_status end_page(encoder *out, conv_error *error) {
    const tiff_writer *writer = out->state;
    TRY(write_directory(out, false, error));
    return writer->has_mask ? write_directory(out, true, error) : CONV_OK;
}

/* With a margin for data that grows when it is compressed, and for pages of a wider type. */
static bool might_be_large(const encoder *out, const image_metadata *metadata) {
    int size = out->contents.pages_differ ? (int)sizeof(double) : type_size(out->shape.type);
    double page = (double)(DIRECTORY_BYTES + metadata->block_bytes);
    return 1.05 * (double)out->contents.samples * size + (double)out->contents.pages * page >
           UINT32_MAX;
}

static conv_status start_file(encoder *out, const image_metadata *metadata, conv_error *error) {
    tiff_writer *writer = out->state;
    writer->big_endian = imagej_is_big_endian(metadata);
    writer->effort = out->effort               ? out->effort
                     : metadata->is_compressed ? EFFORT_FAST
                                               : EFFORT_NONE;
    writer->chains[CLASSIC].is_alive = true;
    writer->chains[WIDE].is_alive = might_be_large(out, metadata);
    writer->end = writer->reserved = HEADER_BYTES;
    if (writer->effort == EFFORT_NONE && !out->contents.pages_differ &&
        out->shape.alpha != CONV_ALPHA_MASK)
        writer->end += out->contents.pages * image_row_bytes(&out->shape) * out->shape.height;
    writer->reserved_end = writer->end;
    const blob *text = metadata_bytes(metadata, BLOCK_STACK_AXES);
    if (out->contents.pages_differ && ome_images(text) > 1)
        TRY(blob_set(&writer->ome, text->data, text->size, error));
    return sink_allow_seeking(out->sink, error);
}

static conv_status start_strips(tiff_writer *writer, tiff_strips *strips, strip_format format,
                                int64_t *held, conv_error *error) {
    format.big_endian = writer->big_endian;
    format.effort = writer->effort;
    TRY(tiff_strips_start(strips, format, held, error));
    int64_t bytes = writer->effort == EFFORT_NONE ? tiff_strips_bytes(strips) : 0;
    int64_t *place =
        writer->reserved + bytes <= writer->reserved_end ? &writer->reserved : &writer->end;
    strips->origin = *place;
    *place += bytes;
    return CONV_OK;
}

static conv_status begin_page(encoder *out, const image_metadata *metadata, conv_error *error) {
    tiff_writer *writer = out->state;
    /* Nothing foretells how many frames will come. */
    writer->chains[WIDE].is_alive |= out->page == 1 && out->contents.pages == 1;
    TRY(out->page == 0 ? start_file(out, metadata, error) : end_page(out, error));
    metadata_release(&writer->metadata);
    if (writer->ome.size)
        TRY(blob_append(&writer->types, &out->shape.type, sizeof out->shape.type, error));
    TRY(metadata_copy(metadata, ALL_KINDS, &writer->metadata, error));
    writer->has_mask = out->shape.alpha == CONV_ALPHA_MASK;
    strip_format picture = {out->shape, .is_planar = metadata->is_planar};
    picture.shape.channels -= writer->has_mask;
    strip_format mask = {
        {.width = out->shape.width, .height = out->shape.height, .channels = 1, .type = CONV_U8},
        .is_mask = true};
    int64_t held = 2 * metadata->block_bytes;
    TRY(start_strips(writer, &writer->picture, picture, &held, error));
    if (writer->has_mask)
        TRY(start_strips(writer, &writer->mask, mask, &held, error));
    encoder_hold(out, held);
    return CONV_OK;
}

static conv_status write_tiff(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    tiff_writer *writer = out->state;
    if (writer->has_mask)
        TRY(tiff_strips_write(&writer->mask, y, rows, out->sink, &writer->end, error));
    return tiff_strips_write(&writer->picture, y, rows, out->sink, &writer->end, error);
}

/* The first page's XML gives every image's type, and those are known only now. */
static conv_status rewrite_ome(encoder *out, bool wide, conv_error *error) {
    tiff_writer *writer = out->state;
    TRY(ome_set_types(&writer->ome, (const conv_type *)writer->types.data,
                      (int64_t)(writer->types.size / sizeof(conv_type)), error));
    uint64_t offset = (uint64_t)round_up(writer->end, 2), size = writer->ome.size + 1;
    TRY(write_at(out, offset, writer->ome.data, size, error));
    uint8_t entry[2 * sizeof offset];
    int width = wide ? 8 : 4;
    store_number(entry, width, writer->big_endian, size);
    store_number(entry + width, width, writer->big_endian, offset);
    return write_at(out, writer->chains[wide].description, entry, 2 * (size_t)width, error);
}

static conv_status finish_tiff(encoder *out, conv_error *error) {
    const tiff_writer *writer = out->state;
    TRY(end_page(out, error));
    bool wide = !writer->chains[CLASSIC].is_alive ||
                (writer->chains[WIDE].is_alive && writer->end + 2 * writer->ome.size > UINT32_MAX);
    if (writer->ome.size)
        TRY(rewrite_ome(out, wide, error));
    ifd_builder header = {.layout = {writer->big_endian, wide}};
    conv_status status = ifd_append_header(&header, writer->chains[wide].first, error);
    if (status == CONV_OK)
        status = write_at(out, 0, header.bytes.data, header.bytes.size, error);
    blob_release(&header.bytes);
    return status;
}

static void close_tiff(encoder *out) {
    tiff_writer *writer = out->state;
    tiff_strips_release(&writer->picture);
    tiff_strips_release(&writer->mask);
    metadata_release(&writer->metadata);
    blob_release(&writer->ome);
    blob_release(&writer->types);
}

/* Only ImageJ's description has a place for one, where it stands for all pages. */
static bool declares_calibration(const image_page *page) {
    return page->metadata.is_imagej && imagej_calibrates(&page->shape) &&
           metadata_calibration_count(&page->metadata) <= 1;
}

const encoder_methods tiff_encoder = {
    .state_size = sizeof(tiff_writer),
    .keeps = KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_EXIF) | KIND(BLOCK_XMP) | KIND(BLOCK_IPTC) |
             KIND(BLOCK_PHOTOSHOP) | KIND(BLOCK_COMMENT) | KIND(BLOCK_TIFF_FIELD) |
             KIND(BLOCK_TIFF_BANDS) | KIND(BLOCK_STACK_AXES) | KIND(BLOCK_IMAGEJ) |
             KIND(BLOCK_LUT) | KIND(BLOCK_ARRAY_SHAPE),
    .declares_calibration = declares_calibration,
    .begin_page = begin_page,
    .write = write_tiff,
    .finish = finish_tiff,
    .close = close_tiff,
};
