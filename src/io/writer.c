#include "io/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/fit.h"
#include "io/map/map.h"
#include "io/map/sidecars.h"
#include "io/metadata/fits_header.h"
#include "io/metadata/imagej.h"
#include "io/metadata/ome_files.h"
#include "io/metadata/xmp.h"
#include "os/machine.h"

#define CONVERSION_BYTES (64 * KIB)

struct image_writer {
    const char *name;
    const image_format *format;
    const encoder_methods *methods; /* the format's, unless the first page is a map */
    encoder encoder;
    bool adds_sidecars; /* to this page */
    int64_t pages, next_row;
    image_metadata metadata; /* what the encoder keeps of this page's */
    char note[256];
    omissions unwritten;  /* by GDAL */
    conv_image converted; /* has data only when the format cannot take the rows as they come */
};

static bool is_geotiff(const image_format *format, const image_page *page) {
    return format == format_by_extension("tif") &&
           metadata_find(&page->metadata, BLOCK_MAP_LAYOUT, 0);
}

/* A picture format holds a map only with their help, and gets them if the input had them. */
static bool needs_sidecars(const image_format *format, const char *path, const image_page *page) {
    return map_layout_of(&page->metadata).has_sidecars && format->gdal_driver &&
           !is_geotiff(format, page) && page->number == 0 && !sink_is_stream(path);
}

static bool declares_calibration(const encoder_methods *methods, const image_page *page) {
    return methods && methods->declares_calibration && methods->declares_calibration(page);
}

bool writer_declares_calibration(const image_format *format, const char *path,
                                 const image_page *page) {
    return is_geotiff(format, page) || needs_sidecars(format, path, page) ||
           declares_calibration(format->encoder, page);
}

static conv_status named(const image_writer *writer, conv_status status, conv_error *error) {
    if (status != CONV_OK)
        error_prefix(error, "%s", writer->name);
    return status;
}

static conv_status start(image_writer *writer, const char *path, conv_error *error) {
    const image_format *format = writer->format;
    TRY(format_check_built(format, error));
    image_contents contents = writer->encoder.contents;
    if (contents.pages > 1 && !(format->holds & HOLDS_PAGES))
        return BAD_FILE(error, "%s holds one page, but the image has %" PRId64 " pages; write .tif",
                        format->name, contents.pages);
    TRY(sink_open(path, &writer->encoder.sink, error));
    sink_allow_memory(writer->encoder.sink, writer->encoder.memory / 4);
    if (sink_has_stream(writer->encoder.sink))
        return CONV_OK;
    writer->encoder.path = path;
    return format->gdal_driver ? sidecars_remove(writer->encoder.sink, path, error) : CONV_OK;
}

conv_status writer_open(const char *path, writer_options options, image_writer **opened,
                        conv_error *error) {
    image_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return OUT_OF_MEMORY(error);
    writer->name = strcmp(path, "-") == 0 ? "standard output" : path;
    writer->format = options.format;
    writer->methods = options.format->encoder;
    writer->encoder = (encoder){
        .quality = options.quality ? options.quality : DEFAULT_QUALITY,
        .quality_was_given = options.quality != 0,
        .effort = options.effort,
        .memory = options.memory ? options.memory : machine_memory() / 2,
        .contents = options.contents,
    };
    conv_status status = named(writer, start(writer, path, error), error);
    if (status == CONV_OK)
        *opened = writer;
    else
        writer_close(writer);
    return status;
}

static void close_encoder(image_writer *writer) {
    if (writer->encoder.state && writer->methods->close)
        writer->methods->close(&writer->encoder);
    free(writer->encoder.state);
    writer->encoder.state = NULL;
}

static conv_status finish_encoder(image_writer *writer, conv_error *error) {
    const encoder_methods *methods = writer->methods;
    if (writer->encoder.state && methods->finish)
        TRY(methods->finish(&writer->encoder, error));
    close_encoder(writer);
    if (writer->adds_sidecars)
        TRY(map_write_sidecars(&writer->encoder, writer->format, &writer->metadata, error));
    writer->adds_sidecars = false;
    return sink_end_frame(writer->encoder.sink, error);
}

/* The kinds that a user would miss, but for what says no more than another kind that is kept. */
static unsigned kinds_of_note(const image_metadata *metadata, unsigned kept) {
    unsigned kinds = metadata_kinds(metadata);
    if (!fits_header_has_coordinates(metadata_bytes(metadata, BLOCK_FITS_HEADER)))
        kinds &= ~KIND(BLOCK_FITS_HEADER);
    if (kinds & kept & KIND(BLOCK_ICC_PROFILE) &&
        !metadata_find(metadata, BLOCK_PNG_COLOUR, PNG_CODING_POINTS))
        kinds &= ~KIND(BLOCK_PNG_COLOUR);
    return kinds;
}

static conv_status choose_metadata(image_writer *writer, const image_page *page,
                                   conv_error *error) {
    const unsigned of_every_page = KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_PNG_COLOUR) |
                                   KIND(BLOCK_PNG_SRGB) | KIND(BLOCK_LUT) | KIND(BLOCK_TIFF_BANDS) |
                                   MAP_KINDS | KIND(BLOCK_CALIBRATION);
    unsigned kept =
        writer->methods->keeps | KIND(BLOCK_CALIBRATION) | (writer->adds_sidecars ? MAP_KINDS : 0);
    if (writer->methods == &geotiff_encoder)
        geotiff_list_losses(&page->metadata, &writer->unwritten);
    if (kept & KIND(BLOCK_STACK_AXES))
        TRY(ome_files_check(&page->metadata, writer->encoder.path, error));
    if (imagej_has_curve(metadata_bytes(&page->metadata, BLOCK_STACK_AXES)) &&
        !(kept & KIND(BLOCK_STACK_AXES) && imagej_calibrates(&page->shape)))
        writer->encoder.dropped |= KIND(BLOCK_CALIBRATION);
    if (writer->encoder.shape.channels != page->shape.channels) /* it describes gray, not colour */
        kept &= ~KIND(BLOCK_ICC_PROFILE);
    writer->encoder.dropped |= kinds_of_note(&page->metadata, kept) & ~kept;
    image_metadata *metadata = &writer->metadata;
    metadata_release(metadata);
    TRY(metadata_copy(&page->metadata, page->number == writer->pages ? ALL_KINDS : of_every_page,
                      metadata, error));
    metadata_block *xmp = metadata_find(metadata, BLOCK_XMP, 0);
    if (xmp && !(kept & KIND(BLOCK_XMP_EXTENSION)))
        TRY(xmp_merge(&xmp->bytes, metadata_bytes(metadata, BLOCK_XMP_EXTENSION), error));
    metadata_remove(metadata, ~kept);
    return CONV_OK;
}

static conv_status begin_page(image_writer *writer, const image_page *page, conv_error *error) {
    const image_format *format = writer->format;
    encoder *out = &writer->encoder;
    if (writer->pages > 0 && !(format->holds & (HOLDS_PAGES | HOLDS_FRAMES)) &&
        !sink_has_stream(out->sink))
        return BAD_FILE(error,
                        "%s holds one picture, but the input has several frames; write .tif, or "
                        "send them to standard output with -o -",
                        format->name);
    if (writer->pages == 0 && is_geotiff(format, page))
        writer->methods = &geotiff_encoder;
    else if (is_geotiff(format, page) && writer->methods != &geotiff_encoder)
        return BAD_FILE(error, "a map cannot follow plain pictures in one TIFF; filter it alone");
    writer->adds_sidecars = out->path && needs_sidecars(format, out->path, page);
    image_format with_sidecars = *format;
    if (page->shape.alpha == CONV_ALPHA_NONE)
        with_sidecars.holds |= HOLDS_NODATA;
    TRY(fit_page(writer->adds_sidecars ? &with_sidecars : format, page, &out->shape, error));
    writer->next_row = 0;
    free(writer->converted.data);
    writer->converted = (conv_image){0};
    if (!same_shape(&out->shape, &page->shape)) {
        writer->converted = out->shape;
        writer->converted.height = divide_up(CONVERSION_BYTES, image_row_bytes(&out->shape));
        TRY(image_allocate(&writer->converted, error));
    }
    TRY(choose_metadata(writer, page, error));
    out->page = out->state ? out->page + 1 : 0;
    writer->pages++;
    if (!out->state)
        out->state = calloc(1, writer->methods->state_size);
    if (!out->state)
        return OUT_OF_MEMORY(error);
    return writer->methods->begin_page(out, &writer->metadata, error);
}

conv_status writer_begin_page(image_writer *writer, const image_page *page, conv_error *error) {
    return named(writer, begin_page(writer, page, error), error);
}

static conv_status encode(image_writer *writer, const conv_image *rows, conv_error *error) {
    TRY(writer->methods->write(&writer->encoder, writer->next_row, rows, error));
    writer->next_row += rows->height;
    bool ends_frame =
        writer->next_row == writer->encoder.shape.height && !(writer->format->holds & HOLDS_PAGES);
    return ends_frame ? finish_encoder(writer, error) : CONV_OK;
}

static conv_status convert_and_encode(image_writer *writer, const conv_image *rows,
                                      conv_error *error) {
    for (int64_t first = 0; first < rows->height; first += writer->converted.height) {
        int64_t count = min64(writer->converted.height, rows->height - first);
        conv_image from = image_rows(rows, first, count);
        conv_image to = image_rows(&writer->converted, 0, count);
        TRY(fit_rows(writer->format, &from, &to, error));
        TRY(encode(writer, &to, error));
    }
    return CONV_OK;
}

conv_status writer_write(image_writer *writer, const conv_image *rows, conv_error *error) {
    conv_image view = *rows;
    if (view.stride == 0)
        view.stride = image_row_bytes(rows);
    conv_status status = writer->converted.data ? convert_and_encode(writer, &view, error)
                                                : encode(writer, &view, error);
    return named(writer, status, error);
}

int64_t writer_memory_held(const image_writer *writer) {
    return writer->encoder.held + sink_memory_held(writer->encoder.sink) +
           writer->converted.height * writer->converted.stride + writer->metadata.block_bytes;
}

const char *writer_note(image_writer *writer) {
    unsigned dropped = writer->encoder.dropped;
    const char *place = dropped & KIND(BLOCK_GEOREFERENCE)  ? "georeferencing"
                        : dropped & KIND(BLOCK_FITS_HEADER) ? "sky coordinates"
                                                            : "";
    bool colour = dropped & (KIND(BLOCK_ICC_PROFILE) | KIND(BLOCK_PNG_COLOUR) | KIND(BLOCK_LUT));
    if (!*place && !colour && *writer->unwritten.text) {
        snprintf(writer->note, sizeof writer->note, "GDAL, which writes maps, leaves out %s",
                 writer->unwritten.text);
        return writer->note;
    }
    if (!*place && !colour)
        return dropped & KIND(BLOCK_CALIBRATION)
                   ? "ImageJ's calibration curve is left out; only a .tif of u8 or u16 holds it"
                   : NULL;
    const char *home = dropped & KIND(BLOCK_FITS_HEADER)  ? ".fits"
                       : dropped & KIND(BLOCK_PNG_COLOUR) ? ".png"
                                                          : ".tif";
    snprintf(writer->note, sizeof writer->note, "%s cannot hold the input's %s%s%s; %s can",
             writer->format->name, place, *place && colour ? " and " : "",
             colour ? "colour description" : "", home);
    return writer->note;
}

conv_status writer_commit(image_writer *writer, conv_error *error) {
    TRY(named(writer, finish_encoder(writer, error), error));
    return named(writer, sink_commit(writer->encoder.sink, error), error);
}

void writer_close(image_writer *writer) {
    if (!writer)
        return;
    close_encoder(writer);
    metadata_release(&writer->metadata);
    sink_close(writer->encoder.sink);
    free(writer->converted.data);
    free(writer);
}
