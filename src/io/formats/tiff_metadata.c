/* What a JPEG keeps in the first directory of its EXIF data, a TIFF keeps in the page's own. */
#include "io/formats/tiff_metadata.h"

#include <stdio.h>
#include <stdlib.h>

#include "io/metadata/ifd.h"

static const int descriptive_tags[] = {
    TIFFTAG_IMAGEDESCRIPTION, /* first, so that it can be left out */
    TIFFTAG_MAKE,
    TIFFTAG_MODEL,
    TIFFTAG_SOFTWARE,
    TIFFTAG_DATETIME,
    TIFFTAG_ARTIST,
    TIFFTAG_COPYRIGHT,
    TIFFTAG_EXIFIFD,
    TIFFTAG_GPSIFD,
    0};

static bool is_ome(const char *description) {
    return starts_with(description, "<") && strstr(description, "<OME");
}

static bool is_tifffile_shape(const char *description) {
    return starts_with(description, "{") && strstr(description, "\"shape\": [");
}

int64_t tiff_imagej_images(const blob *stack_axes) {
    const char *text = (const char *)stack_axes->data;
    const char *line = text && starts_with(text, "ImageJ=") ? strstr(text, "\nimages=") : NULL;
    return line ? strtoll(line + strlen("\nimages="), NULL, 10) : 0;
}

static conv_status read_exif(const ifd_file *from, uint64_t directory, const int *tags, blob *exif,
                             conv_error *error) {
    ifd_field field;
    const int *present = tags;
    while (*present && !ifd_find(from, directory, *present, &field))
        present++;
    if (!*present)
        return CONV_OK;
    ifd_builder to;
    conv_status status = ifd_start_exif(&to, from->layout.big_endian, error);
    if (status == CONV_OK)
        status = ifd_copy(from, directory, tags, &to, error);
    *exif = to.bytes;
    return status;
}

conv_status tiff_read_metadata(tiff_file *file, image_metadata *metadata, conv_error *error) {
    TIFF *tiff = file->tiff;
    ifd_file fields = ifd_open_source(file->source);
    uint64_t directory = TIFFCurrentDirOffset(tiff);
    metadata->resolution = ifd_resolution(&fields, directory);
    metadata->is_compressed = tiff_short(tiff, TIFFTAG_COMPRESSION) != COMPRESSION_NONE;
    uint32_t size;
    const void *profile;
    if (TIFFGetField(tiff, TIFFTAG_ICCPROFILE, &size, &profile))
        TRY(metadata_add(metadata, (metadata_block){.kind = BLOCK_ICC_PROFILE}, profile, size,
                         error));
    const char *text = "";
    TIFFGetField(tiff, TIFFTAG_IMAGEDESCRIPTION, &text);
    bool gives_axes = starts_with(text, "ImageJ=") || is_tifffile_shape(text) || is_ome(text);
    if (gives_axes)
        TRY(metadata_add(metadata, (metadata_block){.kind = BLOCK_STACK_AXES}, text,
                         (int64_t)strlen(text), error));
    TRY(metadata_add(metadata, (metadata_block){.kind = BLOCK_EXIF}, NULL, 0, error));
    blob *exif = &metadata_find(metadata, BLOCK_EXIF, 0)->bytes;
    blob_release(exif);
    return read_exif(&fields, directory, descriptive_tags + gives_axes, exif, error);
}

/* libtiff knows only some of EXIF's fields, so the directory goes straight into the file. */
static conv_status write_directory(tiff_file *file, const ifd_file *exif, int tag,
                                   conv_error *error) {
    uint64_t end = (uint64_t)sink_size(file->sink);
    ifd_builder to = {.layout = {TIFFIsBigEndian(file->tiff), file->is_big},
                      .origin = end + end % 2};
    conv_status status =
        ifd_copy(exif, ifd_offset(exif, exif->first_directory, tag), NULL, &to, error);
    sink_seek(file->sink, (int64_t)to.origin);
    if (status == CONV_OK)
        status = sink_write(file->sink, to.bytes.data, (int64_t)to.bytes.size, error);
    blob_release(&to.bytes);
    TIFFSetField(file->tiff, (uint32_t)tag, to.origin);
    return status;
}

static conv_status write_exif(tiff_file *file, const blob *bytes, conv_error *error) {
    ifd_file exif = ifd_open(bytes);
    for (const int *tag = descriptive_tags; *tag; tag++) {
        ifd_field field;
        if (!ifd_find(&exif, exif.first_directory, *tag, &field))
            continue;
        if (*tag == TIFFTAG_EXIFIFD || *tag == TIFFTAG_GPSIFD) {
            TRY(write_directory(file, &exif, *tag, error));
        } else if (field.type == FIELD_TEXT) {
            char *text = strndup((const char *)bytes->data + field.value, field.size);
            if (!text)
                return OUT_OF_MEMORY(error);
            TIFFSetField(file->tiff, (uint32_t)*tag, text);
            free(text);
        }
    }
    return CONV_OK;
}

/* OME's description also names the samples' type, and has to follow a change of it. */
static conv_status write_stack_axes(TIFF *tiff, const char *text, conv_type type,
                                    conv_error *error) {
    static const char *const ome_types[] = {"uint8", "uint16", "float"};
    const char *pixels = is_ome(text) ? strstr(text, "<Pixels ") : NULL;
    const char *name = pixels ? strstr(pixels, " Type=\"") : NULL;
    if (!name) {
        TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, text);
        return CONV_OK;
    }
    name += strlen(" Type=\"");
    char *changed;
    if (asprintf(&changed, "%.*s%s%s", (int)(name - text), text, ome_types[type],
                 strchrnul(name, '"')) < 0)
        return OUT_OF_MEMORY(error);
    TIFFSetField(tiff, TIFFTAG_IMAGEDESCRIPTION, changed);
    free(changed);
    return CONV_OK;
}

conv_status tiff_write_metadata(tiff_file *file, const image_metadata *metadata, conv_type type,
                                conv_error *error) {
    TIFF *tiff = file->tiff;
    resolution density = metadata->resolution;
    if (density.unit == UNIT_METRE)
        density = resolution_in(density, UNIT_CENTIMETRE);
    if (density.x > 0 && density.y > 0) {
        TIFFSetField(tiff, TIFFTAG_XRESOLUTION, density.x);
        TIFFSetField(tiff, TIFFTAG_YRESOLUTION, density.y);
        TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT,
                     density.unit == UNIT_NONE   ? RESUNIT_NONE
                     : density.unit == UNIT_INCH ? RESUNIT_INCH
                                                 : RESUNIT_CENTIMETER);
    }
    if (metadata_bytes(metadata, BLOCK_ICC_PROFILE)->size)
        TIFFSetField(tiff, TIFFTAG_ICCPROFILE,
                     (uint32_t)metadata_bytes(metadata, BLOCK_ICC_PROFILE)->size,
                     metadata_bytes(metadata, BLOCK_ICC_PROFILE)->data);
    if (metadata_bytes(metadata, BLOCK_STACK_AXES)->size)
        TRY(write_stack_axes(tiff, (const char *)metadata_bytes(metadata, BLOCK_STACK_AXES)->data,
                             type, error));
    return write_exif(file, metadata_bytes(metadata, BLOCK_EXIF), error);
}
