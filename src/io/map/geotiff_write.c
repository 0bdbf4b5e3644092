/* A map as a GeoTIFF, written by GDAL and stored as the input was. */
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/map/description.h"
#include "io/map/map.h"
#include "io/map/output_folder.h"
#include "io/metadata/ifd.h"
#include "io/metadata/stack.h"

#define DRAFT "draft" /* of a cloud-optimised file, whose overviews must come before its pixels */

#define LEAST_FLUSHED_BYTES (512 * KIB)

/* Half of what a classic TIFF holds: overviews add a third, and LZW may add as much. */
#define LARGEST_CLASSIC_BYTES (2047 * MIB)

typedef struct geotiff_writer {
    virtual_folder folder;
    /* Of the current page: */
    const image_metadata *metadata;
    map_layout layout;
    gdal_dataset *dataset;
    int bands;
    bool has_float_alpha; /* which was of integers, and which GDAL takes for no mask */
    gdal_band *mask_band;
    uint8_t *mask;
    int64_t flushed_rows; /* GDAL's cache gathers so many, which are whole blocks */
    int64_t cache_share;
} geotiff_writer;

static gdal_list add_colours(gdal_list options, const encoder *out) {
    const geotiff_writer *writer = out->state;
    const image_metadata *metadata = writer->metadata;
    const metadata_block *lut = metadata_find(metadata, BLOCK_LUT, 0);
    int colours = metadata->colours == GRAY_OR_RGB && writer->bands >= 3 ? 3 : 1;
    options = gdal_option(options, "PHOTOMETRIC=%s",
                          colours == 3              ? "RGB"
                          : lut && !lut->bytes.size ? "MINISWHITE"
                                                    : "MINISBLACK");
    if (out->shape.alpha == CONV_ALPHA_PREMULTIPLIED && writer->bands == colours + 1)
        options = gdal_option(options, "ALPHA=PREMULTIPLIED");
    const blob *profile = metadata_bytes(metadata, BLOCK_ICC_PROFILE);
    if (profile->size) {
        char *text = gdal.CPLBase64Encode((int)profile->size, profile->data);
        options = gdal_option(options, "SOURCE_ICC_PROFILE=%s", text);
        gdal.VSIFree(text);
    }
    return options;
}

/* The caller destroys the list. */
static gdal_list options_of(const encoder *out, bool is_draft) {
    const geotiff_writer *writer = out->state;
    conv_type type = out->shape.type;
    gdal_list options = add_colours(layout_add_blocks(NULL, &writer->layout), out);
    if (!is_draft)
        options =
            layout_add_compression(options, &writer->layout, type, writer->bands, out->effort);
    options = gdal_option(options, "INTERLEAVE=%s", writer->metadata->is_planar ? "BAND" : "PIXEL");
    if (type == CONV_I8 && gdal_type(type) == GDAL_BYTE)
        options = gdal_option(options, "PIXELTYPE=SIGNEDBYTE");
    if (out->page > 0)
        return gdal_option(options, "APPEND_SUBDATASET=YES");
    bool is_large = out->contents.samples * type_size(type) > LARGEST_CLASSIC_BYTES;
    return gdal_option(options, "BIGTIFF=%s", is_large ? "YES" : "IF_SAFER");
}

static conv_status describe(const encoder *out, conv_error *error) {
    const geotiff_writer *writer = out->state;
    conv_alpha alpha = out->shape.alpha;
    gdal_band *last = gdal.GDALGetRasterBand(writer->dataset, writer->bands);
    if (alpha == CONV_ALPHA_STRAIGHT || alpha == CONV_ALPHA_PREMULTIPLIED)
        gdal.GDALSetRasterColorInterpretation(last, GDAL_ALPHA_BAND);
    TRY(description_write(writer->metadata, out->shape.type, writer->dataset, error));
    const blob *xmp = metadata_bytes(writer->metadata, BLOCK_XMP);
    if (xmp->size)
        gdal.GDALSetMetadata(writer->dataset, (const char *[]){blob_text(xmp), NULL}, "xml:XMP");
    conv_image stored = out->shape;
    stored.channels = writer->bands;
    blob text = {0};
    conv_status status = stack_describe(writer->metadata, &stored, &text, error);
    if (text.size)
        gdal.GDALSetMetadataItem(writer->dataset, "TIFFTAG_IMAGEDESCRIPTION", blob_text(&text), "");
    blob_release(&text);
    return status;
}

static conv_status make_room(encoder *out, conv_error *error) {
    geotiff_writer *writer = out->state;
    int block_width, block_height;
    gdal_band *first = gdal.GDALGetRasterBand(writer->dataset, 1);
    gdal.GDALGetBlockSize(first, &block_width, &block_height);
    int64_t row_bytes = gdal_cached_row_bytes(writer->dataset, &out->shape);
    writer->flushed_rows = round_up(divide_up(LEAST_FLUSHED_BYTES, row_bytes), block_height);
    gdal_share_cache(&writer->cache_share, writer->flushed_rows * row_bytes);
    encoder_hold(out, writer->cache_share);
    if (out->shape.alpha != CONV_ALPHA_MASK && !writer->has_float_alpha)
        return CONV_OK;
    TRY(gdal_check(
        gdal.GDALCreateDatasetMaskBand(writer->dataset, GDAL_MASK_PER_DATASET) == GDAL_OK, error));
    writer->mask_band = gdal.GDALGetMaskBand(first);
    writer->mask = malloc((size_t)(writer->flushed_rows * out->shape.width));
    return writer->mask ? CONV_OK : OUT_OF_MEMORY(error);
}

static void close_page(geotiff_writer *writer) {
    if (writer->dataset)
        gdal.GDALClose(writer->dataset);
    free(writer->mask);
    writer->dataset = writer->mask_band = NULL;
    writer->mask = NULL;
}

static conv_status begin_page(encoder *out, const image_metadata *metadata, conv_error *error) {
    geotiff_writer *writer = out->state;
    TRY(gdal_load(error));
    if (!gdal_type(out->shape.type))
        return BAD_FILE(error, "this GDAL has no 64-bit integers; give --type f64");
    if (out->page == 0) {
        TRY(sink_allow_seeking(out->sink, error));
        writer->folder.files[0] = (virtual_file){.name = OUTPUT_NAME, .sink = out->sink};
    }
    gdal_enter(&writer->folder);
    writer->metadata = metadata;
    writer->layout = map_layout_of(metadata);
    if (out->page > 0 || out->contents.pages > 1) { /* GDAL gives only a lone page overviews */
        writer->layout.is_cloud_optimised = false;
        writer->layout.overview_count = 0;
    }
    writer->bands = out->shape.channels - (out->shape.alpha == CONV_ALPHA_MASK);
    writer->has_float_alpha = writer->layout.has_integer_alpha && type_is_float(out->shape.type) &&
                              out->shape.alpha != CONV_ALPHA_MASK;
    bool is_draft = writer->layout.is_cloud_optimised;
    gdal_list options = options_of(out, is_draft);
    writer->dataset = gdal.GDALCreate(gdal.GDALGetDriverByName("GTiff"),
                                      is_draft ? GDAL_FOLDER DRAFT : GDAL_FOLDER OUTPUT_NAME,
                                      (int)out->shape.width, (int)out->shape.height, writer->bands,
                                      gdal_type(out->shape.type), options);
    gdal.CSLDestroy(options);
    TRY(gdal_check(writer->dataset, error));
    TRY(describe(out, error));
    return make_room(out, error);
}

/* In a map, opaque is 255 in floats too. */
static conv_status write_mask(const geotiff_writer *writer, int64_t y, const conv_image *rows,
                              conv_error *error) {
    uint8_t *mask = writer->mask;
    double scale = UINT8_MAX / type_full_scale(rows->type);
    for (int64_t i = 0; i < rows->height; i++)
        for (int64_t x = 1; x <= rows->width; x++) {
            double last = sample_load(image_row(rows, i), rows->type, x * rows->channels - 1);
            *mask++ =
                last > 0 ? (uint8_t)max64(min64((int64_t)(last * scale + 0.5), UINT8_MAX), 1) : 0;
        }
    if (writer->has_float_alpha)
        TRY(gdal_transfer_mask(gdal.GDALGetRasterBand(writer->dataset, writer->bands), GDAL_WRITE,
                               y, rows, writer->mask, error));
    return gdal_transfer_mask(writer->mask_band, GDAL_WRITE, y, rows, writer->mask, error);
}

static conv_status flush(const geotiff_writer *writer, conv_error *error) {
    for (int band = 1; band <= writer->bands; band++)
        gdal.GDALFlushRasterCache(gdal.GDALGetRasterBand(writer->dataset, band));
    if (writer->mask_band)
        gdal.GDALFlushRasterCache(writer->mask_band);
    return gdal_check(true, error);
}

static conv_status copy_draft(const encoder *out, conv_error *error) {
    const geotiff_writer *writer = out->state;
    gdal_list options = gdal_option(options_of(out, false), "COPY_SRC_OVERVIEWS=YES");
    gdal_dataset *copy =
        gdal.GDALCreateCopy(gdal.GDALGetDriverByName("GTiff"), GDAL_FOLDER OUTPUT_NAME,
                            writer->dataset, false, options, NULL, NULL);
    gdal.CSLDestroy(options);
    if (copy)
        gdal.GDALClose(copy);
    return gdal_check(copy, error);
}

static conv_status build_overviews(const geotiff_writer *writer, conv_error *error) {
    int result = gdal.GDALBuildOverviews(writer->dataset, "AVERAGE", writer->layout.overview_count,
                                         writer->layout.overview_factors, 0, NULL, NULL, NULL);
    return gdal_check(result == GDAL_OK, error);
}

static conv_status end_page(encoder *out, conv_error *error) {
    geotiff_writer *writer = out->state;
    const map_layout *layout = &writer->layout;
    gdal.GDALFlushCache(writer->dataset);
    if (layout->overview_count)
        TRY(build_overviews(writer, error));
    if (layout->is_cloud_optimised)
        TRY(copy_draft(out, error));
    close_page(writer);
    TRY(gdal_check(true, error));
    if (out->page > 0)
        return CONV_OK;
    return output_folder_publish(out, &writer->folder, writer->metadata, layout->world_file, error);
}

static conv_status write_rows(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    geotiff_writer *writer = out->state;
    gdal_enter(&writer->folder);
    for (int64_t done = 0, count; done < rows->height; done += count, y += count) {
        count = min64(rows->height - done, writer->flushed_rows - y % writer->flushed_rows);
        conv_image piece = image_rows(rows, done, count);
        TRY(gdal_transfer(writer->dataset, GDAL_WRITE, y, &piece, writer->bands, error));
        if (writer->mask)
            TRY(write_mask(writer, y, &piece, error));
        if ((y + count) % writer->flushed_rows == 0)
            TRY(flush(writer, error));
    }
    return y == out->shape.height ? end_page(out, error) : CONV_OK;
}

static void close_writer(encoder *out) {
    geotiff_writer *writer = out->state;
    gdal_enter(&writer->folder);
    gdal_files_release(&writer->folder); /* first, since GDAL fills in an unfinished page */
    close_page(writer);
    if (writer->cache_share)
        gdal_share_cache(&writer->cache_share, 0);
}

static bool is_text_unknown_to_gdal(const metadata_block *block) {
    enum { DOCUMENT_NAME = 269, HOST_COMPUTER = 316, FILE_IDENTIFIER = 50908, GEO_XML = 50909 };
    return block->kind == BLOCK_TIFF_FIELD && block->type == FIELD_TEXT && block->bytes.size > 1 &&
           block->tag != DOCUMENT_NAME && block->tag != HOST_COMPUTER &&
           block->tag != FILE_IDENTIFIER && block->tag != GEO_XML;
}

void geotiff_list_losses(const image_metadata *metadata, omissions *list) {
    ifd_file exif = ifd_open(metadata_bytes(metadata, BLOCK_EXIF));
    if (ifd_offset(&exif, exif.first_directory, TAG_EXIF_DIRECTORY) ||
        ifd_offset(&exif, exif.first_directory, TAG_GPS_DIRECTORY))
        omissions_add(list, "the EXIF data");
    if (metadata_find(metadata, BLOCK_IPTC, 0))
        omissions_add(list, "the IPTC data");
    for (int i = 0; i < metadata->block_count; i++)
        if (is_text_unknown_to_gdal(&metadata->blocks[i]))
            omissions_add(list, "the text of tag %u", metadata->blocks[i].tag);
}

const encoder_methods geotiff_encoder = {
    .state_size = sizeof(geotiff_writer),
    .keeps = MAP_KINDS | KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_XMP) | KIND(BLOCK_LUT) |
             KIND(BLOCK_STACK_AXES) | KIND(BLOCK_ARRAY_SHAPE),
    .begin_page = begin_page,
    .write = write_rows,
    .close = close_writer,
};
