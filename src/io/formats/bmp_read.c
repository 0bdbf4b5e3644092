#include <inttypes.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/file/bytes.h"
#include "io/formats/bmp.h"

/* Two bytes code at most 255 pixels. Codes that skip pixels may add this many more. */
enum { PIXELS_PER_CODED_BYTE = 128, MOST_SKIPPED_PIXELS = 1 << 24 };
enum { MOST_PADDING = 1024 };

enum { RED, GREEN, BLUE, ALPHA };

typedef struct bit_field {
    int shift;
    uint32_t largest; /* 0 when the channel is absent */
} bit_field;

typedef struct bmp_reader {
    uint8_t header[BMP_LONGEST_HEADER]; /* zeros past the file's own */
    uint32_t info_size, compression;
    int64_t width, height, info_offset, pixels_offset, row_bytes;
    int bits;
    bool top_down;
    bit_field fields[4];
    uint8_t palette[BMP_MOST_COLOURS][3];
    int colours;
    bool is_gray, is_ramp; /* in a ramp, each index is its own gray level */
    bmp_runs runs;
    uint8_t *row;
} bmp_reader;

static uint32_t field(const bmp_reader *bmp, int offset, int size) {
    return (uint32_t)load_number(bmp->header + offset, size, false);
}

static bool has_runs(const bmp_reader *bmp) {
    return bmp->compression == BMP_RLE8 || bmp->compression == BMP_RLE4;
}

static bool has_masks(const bmp_reader *bmp) {
    return bmp->compression == BMP_BIT_FIELDS || bmp->compression == BMP_ALPHA_BIT_FIELDS;
}

static bool is_info_size(uint64_t size) {
    return size >= BMP_INFO_OS2 && size <= BMP_INFO_V5 && size % 4 == 0;
}

static int palette_entry_bytes(const bmp_reader *bmp) {
    return bmp->info_size == BMP_INFO_OS2 ? 3 : 4;
}

/* Such a file has a header's size, and then one plane. */
bool bmp_lacks_file_header(const uint8_t *start) {
    uint64_t size = load_number(start, 4, false);
    int planes = size == BMP_INFO_OS2 ? 8 : BMP_PLANES - BMP_INFO_SIZE;
    return is_info_size(size) && load_number(start + planes, 2, false) == 1;
}

static conv_status read_header(source *in, bmp_reader *bmp, conv_error *error) {
    bmp->info_offset = source_byte(in) == 'B' ? BMP_INFO_SIZE : 0;
    source_seek(in, 0);
    TRY(source_read(in, bmp->header + BMP_INFO_SIZE - bmp->info_offset, bmp->info_offset + 4,
                    error));
    bmp->info_size = field(bmp, BMP_INFO_SIZE, 4);
    if (!is_info_size(bmp->info_size))
        return BAD_FILE(error, "damaged BMP: no version has a header of %" PRIu32 " bytes",
                        bmp->info_size);
    TRY(source_read(in, bmp->header + BMP_WIDTH, bmp->info_size - 4, error));
    bmp->pixels_offset = field(bmp, BMP_PIXELS_OFFSET, 4);
    if (bmp->info_size == BMP_INFO_OS2) { /* width, height, planes and bits have 2 bytes each */
        bmp->width = field(bmp, BMP_WIDTH, 2);
        bmp->height = field(bmp, BMP_WIDTH + 2, 2);
        bmp->bits = (int)field(bmp, BMP_WIDTH + 6, 2);
        return CONV_OK;
    }
    bmp->width = (int32_t)field(bmp, BMP_WIDTH, 4);
    bmp->top_down = (int32_t)field(bmp, BMP_HEIGHT, 4) < 0;
    bmp->height = llabs((int32_t)field(bmp, BMP_HEIGHT, 4));
    bmp->bits = (int)field(bmp, BMP_BITS, 2);
    bmp->compression = field(bmp, BMP_COMPRESSION, 4);
    if (bmp->info_size == BMP_INFO_V3 && has_masks(bmp))
        return source_read(in, bmp->header + BMP_MASKS,
                           bmp->compression == BMP_BIT_FIELDS ? 12 : 16, error);
    return CONV_OK;
}

static conv_status check_coding(const bmp_reader *bmp, conv_error *error) {
    int bits = bmp->bits;
    if (bmp->compression > BMP_BIT_FIELDS && !has_masks(bmp))
        return BAD_FILE(error, "BMP compression %" PRIu32 " is not supported; save it uncompressed",
                        bmp->compression);
    if (bits != 1 && bits != 2 && bits != 4 && (bits < 8 || bits > 32 || bits % 8 != 0))
        return BAD_FILE(error, "a BMP with %d bits per pixel is not supported", bits);
    if ((bmp->compression == BMP_RLE8 && bits != 8) ||
        (bmp->compression == BMP_RLE4 && bits != 4) || (has_masks(bmp) && bits < 16))
        return BAD_FILE(error,
                        "damaged BMP: compression %" PRIu32 " does not go with %d bits per pixel",
                        bmp->compression, bits);
    return CONV_OK;
}

/* With no file header to say otherwise, the pixels follow the palette. */
static conv_status find_pixels(source *in, bmp_reader *bmp, conv_error *error) {
    int64_t colours = field(bmp, BMP_COLOURS_USED, 4);
    if (colours == 0 && bmp->bits <= 8)
        colours = 1 << bmp->bits;
    if (bmp->info_offset == 0)
        bmp->pixels_offset = source_position(in) + colours * palette_entry_bytes(bmp);
    if (bmp->pixels_offset < source_position(in))
        return BAD_FILE(error, "damaged BMP: the pixels are said to start inside the header");
    int64_t least = bmp->row_bytes * bmp->height;
    if (has_runs(bmp))
        least = max64(field(bmp, BMP_PIXELS_SIZE, 4),
                      (bmp->width * bmp->height - MOST_SKIPPED_PIXELS) / PIXELS_PER_CODED_BYTE);
    return source_require(in, bmp->pixels_offset + least, error);
}

static conv_status read_palette(source *in, bmp_reader *bmp, conv_error *error) {
    int entry_bytes = palette_entry_bytes(bmp);
    int64_t room = (bmp->pixels_offset - source_position(in)) / entry_bytes;
    int64_t used = field(bmp, BMP_COLOURS_USED, 4);
    if (room == 0 || used > room)
        return BAD_FILE(error, "damaged BMP: the palette does not fit before the pixels");
    bmp->colours = (int)min64(used ? used : room, 1 << bmp->bits);
    bmp->is_gray = true;
    bmp->is_ramp = bmp->colours == BMP_MOST_COLOURS;
    for (int i = 0; i < bmp->colours; i++) {
        uint8_t entry[4];
        TRY(source_read(in, entry, entry_bytes, error));
        bmp_swap_red_blue(bmp->palette[i], entry, 1, 3);
        bmp->is_gray &= entry[0] == entry[1] && entry[1] == entry[2];
        bmp->is_ramp &= bmp->is_gray && entry[0] == i;
    }
    return CONV_OK;
}

/* The fourth byte of a plain 32-bit pixel is meant as padding, but Pillow and ffmpeg keep alpha
 * there. Padding is all 0 or all 255. */
static conv_status find_plain_alpha(source *in, bmp_reader *bmp, bool *found, conv_error *error) {
    uint8_t any_bits = 0, all_bits = UINT8_MAX;
    source_seek(in, bmp->pixels_offset);
    for (int64_t y = 0; y < bmp->height && !*found; y++) {
        TRY(source_read(in, bmp->row, bmp->row_bytes, error));
        for (int64_t x = 0; x < bmp->width; x++) {
            any_bits |= bmp->row[4 * x + ALPHA];
            all_bits &= bmp->row[4 * x + ALPHA];
        }
        *found = any_bits != 0 && all_bits != UINT8_MAX;
    }
    return CONV_OK;
}

static conv_status read_fields(source *in, bmp_reader *bmp, conv_error *error) {
    static const uint32_t masks_16[] = {0x7c00, 0x3e0, 0x1f, 0};
    static const uint32_t masks_32[] = {0xff0000, 0xff00, 0xff, 0xff000000};
    bool plain_alpha = false;
    if (bmp->bits == 32 && !has_masks(bmp))
        TRY(find_plain_alpha(in, bmp, &plain_alpha, error));
    uint32_t taken = 0;
    for (int c = RED; c <= ALPHA; c++) {
        uint32_t mask = has_masks(bmp)               ? field(bmp, BMP_MASKS + 4 * c, 4)
                        : c == ALPHA && !plain_alpha ? 0
                        : bmp->bits == 16            ? masks_16[c]
                                                     : masks_32[c];
        int shift = mask ? __builtin_ctz(mask) : 0;
        uint32_t largest = mask >> shift;
        if ((largest & (largest + 1)) || (mask & taken))
            return BAD_FILE(error, "damaged BMP: %#" PRIx32 " is no mask for a channel", mask);
        bmp->fields[c] = (bit_field){shift, largest};
        taken |= mask;
    }
    return taken ? CONV_OK : BAD_FILE(error, "damaged BMP: every channel's bit mask is empty");
}

static conv_status read_metadata(decoder *in, const bmp_reader *bmp, conv_error *error) {
    image_metadata *metadata = &in->page.metadata;
    metadata->resolution =
        (resolution){field(bmp, BMP_X_PER_METRE, 4), field(bmp, BMP_Y_PER_METRE, 4), UNIT_METRE};
    if (field(bmp, BMP_COLOUR_SPACE, 4) != BMP_EMBEDDED_PROFILE)
        return CONV_OK;
    int64_t offset = bmp->info_offset + field(bmp, BMP_PROFILE_OFFSET, 4);
    int64_t size = field(bmp, BMP_PROFILE_SIZE, 4);
    in->end = max64(in->end, offset + size);
    source_seek(in->source, offset);
    return metadata_read(metadata, (metadata_block){.kind = BLOCK_ICC_PROFILE}, in->source, size,
                         error);
}

static conv_status set_shape(decoder *in, const bmp_reader *bmp, conv_error *error) {
    int channels = bmp->is_gray ? 1 : bmp->fields[ALPHA].largest ? 4 : 3;
    conv_type type = CONV_U8;
    for (int c = RED; c <= ALPHA; c++)
        if (bmp->fields[c].largest > UINT8_MAX)
            type = CONV_U16;
    in->page.metadata.had_class_codes = bmp->colours > 0 && !bmp->is_gray;
    return decoder_set_shape(in, bmp->width, bmp->height, channels, type, error);
}

static conv_status bmp_open(decoder *in, conv_error *error) {
    bmp_reader *bmp = in->state;
    TRY(read_header(in->source, bmp, error));
    TRY(check_coding(bmp, error));
    TRY(decoder_set_shape(in, bmp->width, bmp->height, 1, CONV_U8, error));
    bmp->row_bytes = bmp_row_bytes(bmp->width, bmp->bits);
    TRY(find_pixels(in->source, bmp, error));
    bmp->row = malloc((size_t)max64(bmp->row_bytes, bmp->width));
    if (!bmp->row)
        return OUT_OF_MEMORY(error);
    TRY(bmp->bits <= 8 ? read_palette(in->source, bmp, error)
                       : read_fields(in->source, bmp, error));
    in->end = bmp->pixels_offset +
              (has_runs(bmp) ? field(bmp, BMP_PIXELS_SIZE, 4) : bmp->row_bytes * bmp->height);
    TRY(read_metadata(in, bmp, error));
    int64_t file_size = field(bmp, BMP_FILE_SIZE, 4); /* which some programs get wrong */
    if (file_size > in->end && (has_runs(bmp) || file_size - in->end < MOST_PADDING))
        in->end = file_size;
    in->random_access = !has_runs(bmp);
    in->orientation = has_runs(bmp) && !bmp->top_down ? BOTTOM_UP : UPRIGHT;
    bmp->runs.bits = bmp->bits;
    source_seek(in->source, bmp->pixels_offset);
    return set_shape(in, bmp, error);
}

static conv_status look_up_row(const bmp_reader *bmp, int bits, uint8_t *out, conv_error *error) {
    if (bmp->is_ramp) {
        memcpy(out, bmp->row, (size_t)bmp->width);
        return CONV_OK;
    }
    for (int64_t x = 0; x < bmp->width; x++) {
        int index = bits == 8 ? bmp->row[x] : (int)load_packed(bmp->row, x, bits);
        if (index >= bmp->colours)
            return BAD_FILE(error, "damaged BMP: a pixel has colour %d of a palette of %d", index,
                            bmp->colours);
        if (bmp->is_gray)
            out[x] = bmp->palette[index][0];
        else
            memcpy(out + 3 * x, bmp->palette[index], 3);
    }
    return CONV_OK;
}

/* Each field is stretched over the type's range. */
static void unpack_row(const bmp_reader *bmp, const conv_image *shape, void *out) {
    int pixel_bytes = bmp->bits / 8;
    uint64_t full_scale = (uint64_t)type_full_scale(shape->type);
    for (int64_t x = 0; x < bmp->width; x++) {
        uint32_t pixel = (uint32_t)load_number(bmp->row + x * pixel_bytes, pixel_bytes, false);
        for (int c = 0; c < shape->channels; c++) {
            uint32_t largest = bmp->fields[c].largest;
            uint64_t value = pixel >> bmp->fields[c].shift & largest;
            if (largest > 0 && largest != full_scale)
                value = (value * full_scale + largest / 2) / largest;
            sample_store(out, shape->type, x * shape->channels + c, (double)value);
        }
    }
}

static conv_status read_plain_rows(source *in, bmp_reader *bmp, int64_t y, const conv_image *rows,
                                   conv_error *error) {
    conv_image stored = bmp->top_down ? *rows : rows_bottom_up(rows);
    int64_t first = bmp->top_down ? y : bmp->height - y - rows->height;
    source_seek(in, bmp->pixels_offset + first * bmp->row_bytes);
    for (int64_t i = 0; i < rows->height; i++) {
        TRY(source_read(in, bmp->row, bmp->row_bytes, error));
        if (bmp->bits <= 8)
            TRY(look_up_row(bmp, bmp->bits, image_row(&stored, i), error));
        else if (!has_masks(bmp) && bmp->bits == 8 * rows->channels)
            bmp_swap_red_blue(image_row(&stored, i), bmp->row, bmp->width, rows->channels);
        else
            unpack_row(bmp, rows, image_row(&stored, i));
    }
    return CONV_OK;
}

static conv_status bmp_read(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    bmp_reader *bmp = in->state;
    if (!has_runs(bmp))
        return read_plain_rows(in->source, bmp, y, rows, error);
    for (int64_t i = 0; i < rows->height; i++) {
        TRY(bmp_read_runs(in->source, &bmp->runs, bmp->row, bmp->width, error));
        TRY(look_up_row(bmp, 8, image_row(rows, i), error));
    }
    return CONV_OK;
}

static void bmp_close(decoder *in) {
    free(((bmp_reader *)in->state)->row);
}

const decoder_methods bmp_decoder = {
    .state_size = sizeof(bmp_reader),
    .open = bmp_open,
    .read = bmp_read,
    .close = bmp_close,
};
