#include "io/formats/tiff_metadata.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tiff.h>

#include "base/numbers.h"
#include "core/types.h"
#include "io/metadata/imagej.h"
#include "io/metadata/iptc.h"
#include "io/metadata/ome.h"
#include "io/metadata/ome_files.h"
#include "io/metadata/shape_json.h"
#include "io/metadata/stack.h"

enum { TAG_RATING = 18246, TAG_RATING_PERCENT = 18249, TAG_WINDOWS_TEXT = 40091 };
enum { TAG_GDAL_NODATA = 42113 };

/* What a JPEG keeps in the first directory of its EXIF data, a TIFF keeps in the page's own. */
static const int descriptive_tags[] = {
    TIFFTAG_IMAGEDESCRIPTION, /* first, so that it can be left out */
    TIFFTAG_MAKE,
    TIFFTAG_MODEL,
    TIFFTAG_SOFTWARE,
    TIFFTAG_DATETIME,
    TIFFTAG_ARTIST,
    TIFFTAG_COPYRIGHT,
    TIFFTAG_WHITEPOINT,
    TIFFTAG_PRIMARYCHROMATICITIES,
    TAG_RATING,
    TAG_RATING_PERCENT,
    TAG_WINDOWS_TEXT,
    TAG_WINDOWS_TEXT + 1,
    TAG_WINDOWS_TEXT + 2,
    TAG_WINDOWS_TEXT + 3,
    TAG_WINDOWS_TEXT + 4,
    TAG_EXIF_DIRECTORY,
    TAG_GPS_DIRECTORY,
    0};

/* Besides these, any text is carried. Other fields may hold offsets or pictures. */
static const struct carried_field {
    int tag;
    block_kind kind;
    int type; /* 0 for any. One of bytes stands for whatever the file calls them. */
} carried[] = {
    {TIFFTAG_ICCPROFILE, BLOCK_ICC_PROFILE, FIELD_UNDEFINED},
    {TIFFTAG_XMLPACKET, BLOCK_XMP, FIELD_BYTE},
    {TIFFTAG_RICHTIFFIPTC, BLOCK_IPTC, FIELD_UNDEFINED},
    {TIFFTAG_PHOTOSHOP, BLOCK_PHOTOSHOP, FIELD_BYTE},
    {TIFFTAG_EXTRASAMPLES, BLOCK_TIFF_BANDS, FIELD_SHORT},
    {TIFFTAG_COLORMAP, BLOCK_LUT, FIELD_SHORT},
    {TAG_IMAGEJ_SIZES, BLOCK_IMAGEJ, FIELD_LONG},
    {TAG_IMAGEJ_DATA, BLOCK_IMAGEJ, FIELD_BYTE},
    {TIFFTAG_XPOSITION, BLOCK_TIFF_FIELD, 0},
    {TIFFTAG_YPOSITION, BLOCK_TIFF_FIELD, 0},
    {TIFFTAG_PAGENUMBER, BLOCK_TIFF_FIELD, 0},
};

static bool is_descriptive(int tag) {
    const int *known = descriptive_tags;
    while (*known && *known != tag)
        known++;
    return *known;
}

static bool is_map_tag(int tag) {
    enum {
        PIXEL_SCALE = 33550,
        OLD_MATRIX = 33920,
        TIE_POINTS = 33922,
        MATRIX = 34264,
        GEO_KEYS = 34735,
        GEO_TEXT = 34737,
        GDAL_METADATA = 42112,
        POLYNOMIALS = 50844
    };
    return tag == PIXEL_SCALE || tag == OLD_MATRIX || tag == TIE_POINTS || tag == MATRIX ||
           (tag >= GEO_KEYS && tag <= GEO_TEXT) || tag == GDAL_METADATA || tag == TAG_GDAL_NODATA ||
           tag == POLYNOMIALS;
}

/* ---- Reading ---- */

conv_status tiff_survey_fields(decoder *in, const ifd_file *file, uint64_t directory,
                               conv_error *error) {
    uint64_t bytes = 0;
    ifd_field field;
    for (uint64_t i = 0, count = ifd_length(file, directory); i < count; i++) {
        if (!ifd_entry(file, directory, i, &field))
            continue;
        in->tiff.has_map_tags |= is_map_tag(field.tag);
        if (field.tag == TIFFTAG_IMAGESOURCEDATA)
            omissions_add(&in->left_out, "Photoshop's layers");
        else if (field.type != FIELD_LONG &&
                 field.type != FIELD_WIDE_LONG) /* as lists of strips are */
            bytes += field.size;
    }
    return decoder_check_metadata(in, (int64_t)bytes, error);
}

static conv_status read_field(const ifd_file *file, ifd_field field, image_metadata *metadata,
                              conv_error *error) {
    for (const struct carried_field *row = carried; row < carried + COUNT_OF(carried); row++) {
        if (row->tag == field.tag && (row->type == FIELD_BYTE || row->type == FIELD_UNDEFINED))
            field.type = row->type;
        if (row->tag == field.tag && (!row->type || row->type == field.type))
            return ifd_take(file, &field, row->kind, metadata, error);
    }
    if (field.type == FIELD_TEXT && !is_map_tag(field.tag) && !is_descriptive(field.tag))
        return ifd_take(file, &field, BLOCK_TIFF_FIELD, metadata, error);
    return CONV_OK;
}

/* Takes a description that arranges the pages, without the zeros that end it. */
static conv_status read_axes(const ifd_file *file, uint64_t directory, image_metadata *metadata,
                             conv_error *error) {
    ifd_field field;
    if (!ifd_find(file, directory, TIFFTAG_IMAGEDESCRIPTION, &field) || field.type != FIELD_TEXT)
        return CONV_OK;
    TRY(ifd_take(file, &field, BLOCK_STACK_AXES, metadata, error));
    blob *text = &metadata_find(metadata, BLOCK_STACK_AXES, 0)->bytes;
    text->size = strlen(blob_text(text));
    if (!imagej_describes(text) && !shape_json_describes(text) && !ome_images(text))
        metadata_remove(metadata, KIND(BLOCK_STACK_AXES));
    return CONV_OK;
}

conv_status tiff_read_file_names(decoder *in, const ifd_file *file, conv_error *error) {
    ifd_field field;
    if (!ifd_find(file, file->first_directory, TIFFTAG_IMAGEDESCRIPTION, &field) ||
        ifd_item(file, &field, 0) != '<')
        return CONV_OK;
    image_metadata description = {0};
    conv_status status = ifd_take(file, &field, BLOCK_COMMENT, &description, error);
    if (status == CONV_OK)
        status = ome_files_read(in, metadata_bytes(&description, BLOCK_COMMENT), error);
    metadata_release(&description);
    return status;
}

static conv_status read_exif(const ifd_file *file, uint64_t directory, const int *tags,
                             image_metadata *metadata, conv_error *error) {
    ifd_builder to = {.layout.big_endian = file->layout.big_endian};
    conv_status status = ifd_append_header(&to, 0, error);
    if (status == CONV_OK)
        status = ifd_copy(file, directory, tags, &to, error);
    ifd_file copy = ifd_open(&to.bytes);
    if (!ifd_length(&copy, copy.first_directory))
        blob_release(&to.bytes);
    return metadata_adopt(metadata, (metadata_block){.kind = BLOCK_EXIF}, &to.bytes, status, error);
}

static conv_status sort_resources(image_metadata *metadata, conv_error *error) {
    metadata_block *block = metadata_find(metadata, BLOCK_PHOTOSHOP, 0);
    if (!block)
        return CONV_OK;
    blob resources = block->bytes;
    block->bytes = (blob){0};
    metadata_remove(metadata, KIND(BLOCK_PHOTOSHOP));
    conv_status status = iptc_read_resources(&resources, metadata, error);
    blob_release(&resources);
    return status;
}

conv_status tiff_read_metadata(const ifd_file *file, uint64_t directory, image_metadata *metadata,
                               conv_error *error) {
    metadata->resolution = ifd_resolution(file, directory);
    metadata->is_compressed = ifd_number(file, directory, TIFFTAG_COMPRESSION) > COMPRESSION_NONE;
    ifd_field field;
    for (uint64_t i = 0, count = ifd_length(file, directory); i < count; i++)
        if (ifd_entry(file, directory, i, &field))
            TRY(read_field(file, field, metadata, error));
    if (ifd_find(file, directory, TIFFTAG_PHOTOMETRIC, &field) &&
        ifd_item(file, &field, 0) == PHOTOMETRIC_MINISWHITE)
        TRY(ifd_take(file, &field, BLOCK_LUT, metadata, error));
    TRY(sort_resources(metadata, error));
    TRY(read_axes(file, directory, metadata, error));
    bool gives_axes = metadata_find(metadata, BLOCK_STACK_AXES, 0);
    return read_exif(file, directory, descriptive_tags + gives_axes, metadata, error);
}

/* ---- Writing ---- */

static conv_status add_text(image_metadata *fields, int tag, const char *text, conv_error *error) {
    return *text ? ifd_add(fields, tag, FIELD_TEXT, text, strlen(text) + 1, error) : CONV_OK;
}

static conv_status write_axes(const image_metadata *metadata, const conv_image *shape,
                              image_metadata *fields, conv_error *error) {
    blob text = {0};
    conv_status status = stack_describe(metadata, shape, &text, error);
    if (status == CONV_OK)
        status = add_text(fields, TIFFTAG_IMAGEDESCRIPTION, blob_text(&text), error);
    blob_release(&text);
    return status;
}

static conv_status write_exif(const blob *bytes, image_metadata *fields, ifd_builder *to,
                              conv_error *error) {
    ifd_file exif = ifd_open(bytes);
    for (const int *tag = descriptive_tags; *tag; tag++) {
        ifd_field field;
        if (!ifd_find(&exif, exif.first_directory, *tag, &field))
            continue;
        if (*tag != TAG_EXIF_DIRECTORY && *tag != TAG_GPS_DIRECTORY) {
            TRY(ifd_take(&exif, &field, BLOCK_TIFF_FIELD, fields, error));
            continue;
        }
        uint64_t place = to->origin + to->bytes.size;
        TRY(ifd_add_numbers(fields, *tag, to->layout.wide ? FIELD_WIDE_OFFSET : FIELD_LONG, &place,
                            1, error));
        TRY(ifd_copy(&exif, ifd_item(&exif, &field, 0), NULL, to, error));
    }
    return CONV_OK;
}

/* The last convergent of the continued fraction that fits, so that 1/3 stays exact. */
static conv_status add_ratio(image_metadata *fields, int tag, double value, conv_error *error) {
    double ratio[2] = {1, 0}, before[2] = {0, 1}, rest = value;
    while (ratio[0] != value * ratio[1]) {
        double next[2] = {floor(rest) * ratio[0] + before[0], floor(rest) * ratio[1] + before[1]};
        if (!(next[0] <= UINT32_MAX && next[1] <= UINT32_MAX))
            break;
        memcpy(before, ratio, sizeof before);
        memcpy(ratio, next, sizeof ratio);
        rest = 1 / (rest - floor(rest));
    }
    uint32_t stored[2] = {(uint32_t)ratio[0], (uint32_t)ratio[1]};
    return ifd_add(fields, tag, FIELD_RATIO, stored, sizeof stored, error);
}

static conv_status write_resolution(resolution density, image_metadata *fields, conv_error *error) {
    if (density.unit == UNIT_METRE)
        density = resolution_in(density, UNIT_CENTIMETRE);
    if (!(density.x > 0 && density.y > 0))
        return CONV_OK;
    TRY(add_ratio(fields, TIFFTAG_XRESOLUTION, density.x, error));
    TRY(add_ratio(fields, TIFFTAG_YRESOLUTION, density.y, error));
    uint64_t unit = density.unit == UNIT_NONE   ? RESUNIT_NONE
                    : density.unit == UNIT_INCH ? RESUNIT_INCH
                                                : RESUNIT_CENTIMETER;
    return ifd_add_numbers(fields, TIFFTAG_RESOLUTIONUNIT, FIELD_SHORT, &unit, 1, error);
}

static conv_status write_nodata(double nodata, conv_type type, image_metadata *fields,
                                conv_error *error) {
    char text[32] = "nan";
    /* A 64-bit type's highest value comes as the double past it. */
    if (!type_is_float(type) && nodata > facts_of(type)->highest)
        snprintf(text, sizeof text, "%" PRIu64, type == CONV_U64 ? UINT64_MAX : INT64_MAX);
    else if (!type_is_float(type))
        snprintf(text, sizeof text, "%.0f", nodata);
    else if (!isnan(nodata))
        snprintf(text, sizeof text, "%.17g", nodata);
    return add_text(fields, TAG_GDAL_NODATA, text, error);
}

static conv_status write_block(const metadata_block *block, image_metadata *fields,
                               conv_error *error) {
    const blob *bytes = &block->bytes;
    if (block->kind == BLOCK_TIFF_BANDS || block->kind == BLOCK_STACK_AXES || !bytes->size)
        return CONV_OK;
    if (block->type) /* it came from a TIFF */
        return ifd_add(fields, (int)block->tag, block->type, bytes->data, bytes->size, error);
    for (const struct carried_field *row = carried; row < carried + COUNT_OF(carried); row++)
        if (row->kind == block->kind)
            return ifd_add(fields, row->tag, row->type, bytes->data, bytes->size, error);
    return CONV_OK;
}

conv_status tiff_write_metadata(const image_metadata *metadata, const conv_image *shape,
                                image_metadata *fields, ifd_builder *to, conv_error *error) {
    TRY(write_axes(metadata, shape, fields, error));
    TRY(write_resolution(metadata->resolution, fields, error));
    if (metadata->has_nodata)
        TRY(write_nodata(metadata->nodata, shape->type, fields, error));
    for (int i = 0; i < metadata->block_count; i++)
        TRY(write_block(&metadata->blocks[i], fields, error));
    TRY(write_exif(metadata_bytes(metadata, BLOCK_EXIF), fields, to, error));
    return add_text(fields, TIFFTAG_IMAGEDESCRIPTION,
                    blob_text(metadata_bytes(metadata, BLOCK_COMMENT)), error);
}
