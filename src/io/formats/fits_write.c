/* Writes each image as a unit, with channels as planes, among the input's headers and tables. That
 * is cards and big-endian rows, which stream without CFITSIO. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"
#include "io/formats/fits_gzip.h"
#include "io/formats/fits_tiles.h"
#include "io/metadata/fits_header.h"

typedef struct output_unit {
    image_metadata metadata; /* the first page's */
    blob carried;            /* the cards that are not made anew */
    uint32_t source_unit;    /* the tag of the input's header; or 0 */
    array_axes axes;
    conv_image shape;
    int64_t pages; /* that have begun */
    bool is_primary, is_tiled;
    int64_t header_start, data_start;
    scratch rows; /* that wait to become tiles */
    fits_tiles tiles;
    uint8_t *row;
} output_unit;

typedef struct fits_writer {
    fits_output file;
    bool makes_tiles;
    int64_t copied_to; /* in the input */
    output_unit unit;
} fits_writer;

/* ---- Headers ---- */

static conv_status add_integer(blob *cards, const char *prefix, const char *keyword, double value,
                               conv_error *error) {
    return fits_cards_add_value(cards, fits_format("%s%s", prefix, keyword).text,
                                fits_integer(value).text, error);
}

/* A table of tiles has the image's own keywords with a Z before them. */
static conv_status describe_array(const output_unit *unit, int64_t pages, blob *cards,
                                  conv_error *error) {
    int64_t extents[MOST_ARRAY_AXES + 4];
    int count = axes_extents(&unit->axes, pages, &unit->shape, true, extents);
    const char *z = unit->is_tiled ? "Z" : "";
    if (unit->is_tiled)
        TRY(fits_tiles_describe(&unit->tiles, count, cards, error));
    if (unit->is_primary)
        TRY(fits_cards_add_value(cards, unit->is_tiled ? "ZSIMPLE" : "SIMPLE", "T", error));
    else
        TRY(fits_cards_add_value(cards, unit->is_tiled ? "ZTENSION" : "XTENSION", "'IMAGE   '",
                                 error));
    TRY(add_integer(cards, z, "BITPIX", fits_bitpix(unit->shape.type), error));
    TRY(add_integer(cards, z, "NAXIS", count, error));
    for (int axis = 1; axis <= count; axis++)
        TRY(add_integer(cards, z, fits_format("NAXIS%d", axis).text, extents[count - axis], error));
    if (unit->is_primary)
        return fits_cards_add_value(cards, fits_format("%sEXTEND", z).text, "T", error);
    TRY(add_integer(cards, z, "PCOUNT", 0, error));
    return add_integer(cards, z, "GCOUNT", 1, error);
}

static conv_status describe_unit(const output_unit *unit, int64_t pages, blob *cards,
                                 conv_error *error) {
    TRY(describe_array(unit, pages, cards, error));
    conv_type type = unit->shape.type;
    calibration meaning = metadata_calibration(&unit->metadata, 0);
    if (metadata_calibration_count(&unit->metadata)) {
        double zero = meaning.offset + meaning.scale * fits_zero(type);
        TRY(fits_cards_add_value(cards, "BSCALE", fits_real(meaning.scale).text, error));
        TRY(fits_cards_add_value(cards, "BZERO", fits_real(zero).text, error));
    } else if (fits_zero(type) != 0) {
        TRY(add_integer(cards, "", "BSCALE", 1, error));
        TRY(add_integer(cards, "", "BZERO", fits_zero(type), error));
    }
    if (unit->metadata.has_nodata && !type_is_float(type)) {
        double blank = unit->metadata.nodata - fits_zero(type); /* 2^63 stands for the highest */
        fits_text text = blank < 0x1p63 ? fits_integer(blank) : fits_format("%" PRId64, INT64_MAX);
        TRY(fits_cards_add_value(cards, "BLANK", text.text, error));
    }
    return unit->carried.size ? blob_append(cards, unit->carried.data, unit->carried.size, error)
                              : CONV_OK;
}

/* Settles where the data starts, with room for the axis that frames add. */
static conv_status place_data(fits_writer *fits, conv_error *error) {
    output_unit *unit = &fits->unit;
    blob cards = {0};
    conv_status status = describe_unit(unit, axes_pages(&unit->axes), &cards, error);
    unit->header_start = fits->file.end;
    unit->data_start =
        unit->header_start + fits_output_header_bytes(&fits->file, &cards, 1 + unit->is_tiled);
    blob_release(&cards);
    return status;
}

static conv_status write_empty_primary(fits_output *file, conv_error *error) {
    static const char *const values[][2] = {
        {"SIMPLE", "T"}, {"BITPIX", "8"}, {"NAXIS", "0"}, {"EXTEND", "T"}};
    blob cards = {0};
    conv_status status = CONV_OK;
    for (int i = 0; i < COUNT_OF(values) && status == CONV_OK; i++)
        status = fits_cards_add_value(&cards, values[i][0], values[i][1], error);
    if (status == CONV_OK)
        status = fits_output_header(file, 0, FITS_BLOCK_BYTES, &cards, error);
    blob_release(&cards);
    return status;
}

/* ---- Units ---- */

/* Copies what is no image in the input, up to `end` there. */
static conv_status copy_others(fits_writer *fits, const image_metadata *metadata, int64_t end,
                               conv_error *error) {
    for (int i = 0; i < metadata->block_count; i++) {
        const metadata_block *units = &metadata->blocks[i];
        if (units->kind != BLOCK_FITS_OTHER || units->offset < fits->copied_to ||
            units->offset >= end)
            continue;
        source_seek(units->source, units->offset);
        for (int64_t done = 0; done < units->size; done += FITS_BLOCK_BYTES) {
            uint8_t block[FITS_BLOCK_BYTES] = {0};
            TRY(source_read(units->source, block, min64(FITS_BLOCK_BYTES, units->size - done),
                            error));
            TRY(fits_output_put(&fits->file, fits->file.end, block, sizeof block, error));
        }
        fits->copied_to = units->offset + units->size;
    }
    return CONV_OK;
}

static conv_status begin_unit(fits_writer *fits, const conv_image *shape,
                              const image_metadata *metadata, conv_error *error) {
    output_unit *unit = &fits->unit;
    const metadata_block *header = metadata_find(metadata, BLOCK_FITS_HEADER, 0);
    if (header) {
        unit->source_unit = header->tag;
        TRY(copy_others(fits, metadata, header->offset, error));
        TRY(blob_set(&unit->carried, header->bytes.data, header->bytes.size, error));
    }
    TRY(metadata_copy(metadata, ~KIND(BLOCK_FITS_HEADER), &unit->metadata, error));
    unit->axes = array_output_axes(metadata);
    unit->shape = *shape;
    unit->tiles = (fits_tiles){.width = shape->width, .type = shape->type};
    unit->row = malloc((size_t)(shape->width * type_size(shape->type)));
    if (!unit->row)
        return OUT_OF_MEMORY(error);
    unit->is_primary = fits->file.end == 0;
    /* CFITSIO reads no tiles of 64-bit integers. */
    unit->is_tiled = fits->makes_tiles && fits_bitpix(shape->type) != 64;
    if (unit->is_primary && unit->is_tiled)
        TRY(write_empty_primary(&fits->file, error));
    fits->file.is_summing = fits_cards_find(&unit->carried, FITS_CHECKSUM_KEYWORDS);
    fits_cards_filter(&unit->carried, "NAXIS[12] " FITS_CHECKSUM_KEYWORDS, false);
    if (metadata->history)
        TRY(fits_header_record(&unit->carried, metadata->history, error));
    return place_data(fits, error);
}

static void release_unit(output_unit *unit) {
    metadata_release(&unit->metadata);
    blob_release(&unit->carried);
    scratch_close(&unit->rows);
    free(unit->row);
    *unit = (output_unit){0};
}

static conv_status end_unit(fits_writer *fits, conv_error *error) {
    output_unit *unit = &fits->unit;
    if (unit->is_tiled) {
        unit->tiles.count = unit->pages * unit->shape.channels * unit->shape.height;
        TRY(fits_tiles_write(&unit->tiles, &unit->rows, &fits->file, unit->data_start, error));
    }
    TRY(fits_output_pad(&fits->file, error));
    blob cards = {0};
    conv_status status = describe_unit(unit, unit->pages, &cards, error);
    if (status == CONV_OK)
        status = fits_output_header(&fits->file, unit->header_start,
                                    unit->data_start - unit->header_start, &cards, error);
    blob_release(&cards);
    return status;
}

/* A page with another header than the last starts a unit. */
static conv_status fits_begin(encoder *out, const image_metadata *metadata, conv_error *error) {
    fits_writer *fits = out->state;
    output_unit *unit = &fits->unit;
    const metadata_block *header = metadata_find(metadata, BLOCK_FITS_HEADER, 0);
    if (out->page == 0) {
        fits->file.sink = out->sink;
        TRY(fits->file.is_gzipped ? CONV_OK : sink_allow_seeking(out->sink, error));
    } else if (header && header->tag != unit->source_unit) {
        TRY(end_unit(fits, error));
        release_unit(unit);
    }
    return unit->pages++ == 0 ? begin_unit(fits, &out->shape, metadata, error)
                              : array_check_page(out, &unit->shape, error);
}

static conv_status fits_gz_begin(encoder *out, const image_metadata *metadata, conv_error *error) {
    ((fits_writer *)out->state)->file.is_gzipped = true;
    return fits_begin(out, metadata, error);
}

static conv_status fits_fz_begin(encoder *out, const image_metadata *metadata, conv_error *error) {
    ((fits_writer *)out->state)->makes_tiles = true;
    return fits_begin(out, metadata, error);
}

/* ---- Rows ---- */

/* A missing float can only be NaN. Taking BZERO off an integer flips its highest bit. */
static void store_row(const output_unit *unit, const uint8_t *samples, int channel) {
    conv_type type = unit->shape.type;
    int size = type_size(type), channels = unit->shape.channels;
    int64_t width = unit->shape.width;
    uint8_t *row = unit->row;
    if (channels == 1)
        memcpy(row, samples, (size_t)(width * size));
    for (int64_t x = 0; channels > 1 && x < width; x++)
        memcpy(row + x * size, samples + (x * channels + channel) * size, (size_t)size);
    double nodata = type == CONV_F32 ? (float)unit->metadata.nodata : unit->metadata.nodata;
    if (unit->metadata.has_nodata && type_is_float(type) && !isnan(nodata))
        for (int64_t x = 0; x < width; x++)
            if (sample_load(row, type, x) == nodata)
                sample_store(row, type, x, NAN);
    if (size > 1 && !HOST_IS_BIG_ENDIAN)
        swap_samples(row, row, width, size);
    if (fits_zero(type) != 0)
        for (int64_t x = 0; x < width; x++)
            row[x * size] ^= 0x80;
}

static conv_status fits_write(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    fits_writer *fits = out->state;
    output_unit *unit = &fits->unit;
    int64_t row_bytes = rows->width * type_size(rows->type);
    for (int channel = 0; channel < rows->channels; channel++) {
        int64_t plane = (unit->pages - 1) * rows->channels + channel;
        for (int64_t i = 0; i < rows->height; i++) {
            int64_t at = (plane * unit->shape.height + y + i) * row_bytes;
            store_row(unit, image_row(rows, i), channel);
            TRY(unit->is_tiled ? scratch_write(&unit->rows, at, unit->row, row_bytes, error)
                               : fits_output_put(&fits->file, unit->data_start + at, unit->row,
                                                 row_bytes, error));
        }
    }
    return CONV_OK;
}

static conv_status fits_finish(encoder *out, conv_error *error) {
    fits_writer *fits = out->state;
    TRY(end_unit(fits, error));
    TRY(copy_others(fits, &fits->unit.metadata, INT64_MAX, error));
    return fits->file.is_gzipped ? fits_gzip(&fits->file.unpacked, out->sink, error) : CONV_OK;
}

static void fits_close(encoder *out) {
    fits_writer *fits = out->state;
    release_unit(&fits->unit);
    scratch_close(&fits->file.unpacked);
}

/* The standard advises against scaling floats, so they have BSCALE only where a copy had it. */
static bool fits_declares_calibration(const image_page *page) {
    return !type_is_float(page->shape.type) && metadata_calibration_count(&page->metadata) == 1;
}

#define FITS_ENCODER(begin)                                                                        \
    {                                                                                              \
        .state_size = sizeof(fits_writer),                                                         \
        .keeps = KIND(BLOCK_FITS_HEADER) | KIND(BLOCK_FITS_OTHER) | KIND(BLOCK_ARRAY_SHAPE),       \
        .declares_calibration = fits_declares_calibration, .begin_page = (begin),                  \
        .write = fits_write, .finish = fits_finish, .close = fits_close,                           \
    }

const encoder_methods fits_encoder = FITS_ENCODER(fits_begin),
                      fits_gz_encoder = FITS_ENCODER(fits_gz_begin),
                      fits_fz_encoder = FITS_ENCODER(fits_fz_begin);
