/* The Netpbm family: PBM, PGM and PPM, plain and binary, and PFM, whose floats lie bottom-up. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"
#include "io/codec.h"
#include "io/file/bytes.h"

static int largest_sample(const conv_image *rows) {
    int64_t count = image_row_samples(rows);
    uint16_t largest = 0;
    for (int64_t y = 0; y < rows->height; y++) {
        const uint8_t *bytes = image_row(rows, y);
        const uint16_t *words = image_row(rows, y);
        for (int64_t i = 0; i < count; i++) {
            uint16_t sample = rows->type == CONV_U8 ? bytes[i] : words[i];
            largest = sample > largest ? sample : largest;
        }
    }
    return largest;
}

/* ---- Reading ---- */

typedef struct pnm_reader {
    bool is_plain, is_bitmap, is_big_endian;
    int maxval;
    int64_t pixels_offset, row_bytes;
    int delimiter; /* what ended the last word */
} pnm_reader;

typedef struct word {
    char text[64];
} word;

/* The next character, with a comment standing for the end of its line. */
static int next_character(source *in) {
    int character = source_byte(in);
    if (character == '#')
        while (character != '\n' && character != '\r' && character != EOF)
            character = source_byte(in);
    return character;
}

static int next_visible_character(source *in) {
    int character;
    do
        character = next_character(in);
    while (isspace(character));
    return character;
}

static conv_status read_word(decoder *in, word *found, conv_error *error) {
    int character = next_visible_character(in->source);
    if (character == EOF)
        return source_failure(in->source, error);
    size_t length = 0;
    for (; character != EOF && !isspace(character); character = next_character(in->source)) {
        if (length + 1 == sizeof found->text || !isgraph(character))
            return BAD_FILE(error, "damaged PNM: a number was expected at byte %" PRId64,
                            source_position(in->source));
        found->text[length++] = (char)character;
    }
    found->text[length] = '\0';
    ((pnm_reader *)in->state)->delimiter = character;
    return CONV_OK;
}

static conv_status read_integer(decoder *in, const char *what, int64_t *value, conv_error *error) {
    word found = {""};
    TRY(read_word(in, &found, error));
    char *end;
    *value = strtoll(found.text, &end, 10);
    if (!isdigit((unsigned char)found.text[0]) || *end)
        return BAD_FILE(error, "damaged PNM: %s is '%s', not a whole number", what, found.text);
    return CONV_OK;
}

/* Of a PFM's scale, only the sign has a settled meaning. */
static conv_status read_byte_order(decoder *in, pnm_reader *pnm, conv_error *error) {
    word found = {""};
    TRY(read_word(in, &found, error));
    char *end;
    double scale = strtod(found.text, &end);
    if (*end || scale == 0 || !isfinite(scale))
        return BAD_FILE(error, "damaged PFM: the scale is '%s', not a number such as -1.0",
                        found.text);
    pnm->is_big_endian = scale > 0;
    return CONV_OK;
}

static conv_status read_maxval(decoder *in, pnm_reader *pnm, conv_error *error) {
    int64_t maxval;
    TRY(read_integer(in, "the maxval", &maxval, error));
    if (maxval < 1 || maxval > UINT16_MAX)
        return BAD_FILE(error, "damaged PNM: the maxval is %" PRId64 ", not 1 to 65535", maxval);
    in->page.metadata.white_level = pnm->maxval = (int)maxval;
    pnm->is_big_endian = true;
    return CONV_OK;
}

static conv_status read_header(decoder *in, pnm_reader *pnm, conv_error *error) {
    char magic[4];
    TRY(source_read(in->source, magic, sizeof magic, error));
    source_seek(in->source, 2);
    char kind = magic[1];
    bool is_float = kind == 'f' || kind == 'F';
    pnm->is_plain = kind <= '3';
    pnm->is_bitmap = kind == '1' || kind == '4';
    int64_t width, height;
    TRY(read_integer(in, "the width", &width, error));
    TRY(read_integer(in, "the height", &height, error));
    if (!pnm->is_bitmap)
        TRY(is_float ? read_byte_order(in, pnm, error) : read_maxval(in, pnm, error));
    /* One space ends the header, or two when its lines end as on Windows. */
    if (pnm->delimiter == '\r' && memcmp(magic + 2, "\r\n", 2) == 0 &&
        source_byte(in->source) != '\n')
        source_seek(in->source, source_position(in->source) - 1);
    return decoder_set_shape(in, width, height, strchr("36F", kind) ? 3 : 1,
                             is_float                  ? CONV_F32
                             : pnm->maxval > UINT8_MAX ? CONV_U16
                                                       : CONV_U8,
                             error);
}

static conv_status pnm_open(decoder *in, conv_error *error) {
    pnm_reader *pnm = in->state;
    TRY(read_header(in, pnm, error));
    const conv_image *shape = &in->page.shape;
    pnm->pixels_offset = source_position(in->source);
    pnm->row_bytes = pnm->is_plain    ? image_row_samples(shape) /* at the least */
                     : pnm->is_bitmap ? divide_up(shape->width, 8)
                                      : image_row_bytes(shape);
    in->random_access = !pnm->is_plain;
    if (!in->may_restart && shape->type != CONV_F32)
        source_forward_only(in->source);
    in->end = pnm->pixels_offset + pnm->row_bytes * shape->height;
    return source_require(in->source, in->end, error);
}

static conv_status check_sample(const pnm_reader *pnm, int64_t value, conv_error *error) {
    if (value <= pnm->maxval)
        return CONV_OK;
    return BAD_FILE(error, "damaged PNM: a sample is %" PRId64 ", but the maxval is %d", value,
                    pnm->maxval);
}

static conv_status read_plain_sample(decoder *in, int64_t *value, conv_error *error) {
    const pnm_reader *pnm = in->state;
    if (!pnm->is_bitmap) {
        TRY(read_integer(in, "a sample", value, error));
        return check_sample(pnm, *value, error);
    }
    int character = next_visible_character(in->source);
    if (character == EOF)
        return source_failure(in->source, error);
    if (character != '0' && character != '1')
        return BAD_FILE(error, "damaged PBM: a pixel is neither 0 nor 1");
    *value = character == '0' ? UINT8_MAX : 0;
    return CONV_OK;
}

static conv_status read_plain_rows(decoder *in, const conv_image *rows, conv_error *error) {
    for (int64_t y = 0; y < rows->height; y++)
        for (int64_t i = 0; i < image_row_samples(rows); i++) {
            int64_t value = 0;
            TRY(read_plain_sample(in, &value, error));
            sample_store(image_row(rows, y), rows->type, i, (float)value);
        }
    return CONV_OK;
}

static conv_status read_bitmap_rows(decoder *in, const conv_image *rows, conv_error *error) {
    for (int64_t y = 0; y < rows->height; y++) {
        uint8_t *row = image_row(rows, y);
        TRY(source_read(in->source, row, divide_up(rows->width, 8), error));
        for (int64_t x = rows->width - 1; x >= 0; x--)
            row[x] = load_packed(row, x, 1) ? 0 : UINT8_MAX;
    }
    return CONV_OK;
}

static conv_status read_binary_rows(decoder *in, int64_t y, const conv_image *rows,
                                    conv_error *error) {
    const pnm_reader *pnm = in->state;
    bool is_float = rows->type == CONV_F32;
    conv_image stored = is_float ? rows_bottom_up(rows) : *rows;
    int64_t first = is_float ? in->page.shape.height - y - rows->height : y;
    source_seek(in->source, pnm->pixels_offset + first * pnm->row_bytes);
    if (pnm->is_bitmap)
        return read_bitmap_rows(in, rows, error);
    TRY(source_read_rows(in->source, &stored, error));
    if (rows->type != CONV_U8 && pnm->is_big_endian != HOST_IS_BIG_ENDIAN)
        for (int64_t i = 0; i < rows->height; i++)
            swap_samples(image_row(rows, i), image_row(rows, i), image_row_samples(rows),
                         type_size(rows->type));
    if (is_float || pnm->maxval == type_full_scale(rows->type))
        return CONV_OK;
    return check_sample(pnm, largest_sample(rows), error);
}

/* Only plain samples are looked past: a pipe's next frame may be long in coming. */
static conv_status find_plain_end(decoder *in, conv_error *error) {
    int character = next_visible_character(in->source);
    if (isdigit(character))
        return BAD_FILE(error, "damaged PNM: there are more samples than the header says");
    in->end = source_position(in->source) - (character != EOF);
    return CONV_OK;
}

static conv_status pnm_read(decoder *in, int64_t y, const conv_image *rows, conv_error *error) {
    if (!((pnm_reader *)in->state)->is_plain)
        return read_binary_rows(in, y, rows, error);
    TRY(read_plain_rows(in, rows, error));
    return y + rows->height == in->page.shape.height ? find_plain_end(in, error) : CONV_OK;
}

const decoder_methods pnm_decoder = {
    .state_size = sizeof(pnm_reader),
    .open = pnm_open,
    .read = pnm_read,
};

/* ---- Writing ---- */

typedef struct pnm_writer {
    int maxval; /* the input's, for as long as every sample fits under it */
    int64_t pixels_offset;
    void *swapped_row;
} pnm_writer;

/* Every maxval of one type takes the same room, so that another can be put in its place. */
static conv_status write_header(encoder *out, conv_error *error) {
    pnm_writer *pnm = out->state;
    const conv_image *shape = &out->shape;
    bool is_gray = shape->channels == 1;
    char header[64];
    int length = shape->type == CONV_F32
                     ? snprintf(header, sizeof header, "P%c\n%" PRId64 " %" PRId64 "\n%s\n",
                                is_gray ? 'f' : 'F', shape->width, shape->height,
                                HOST_IS_BIG_ENDIAN ? "1.0" : "-1.0")
                     : snprintf(header, sizeof header, "P%c\n%" PRId64 " %" PRId64 "\n%*d\n",
                                is_gray ? '5' : '6', shape->width, shape->height,
                                shape->type == CONV_U8 ? 3 : 5, pnm->maxval);
    pnm->pixels_offset = length;
    sink_seek(out->sink, 0);
    return sink_write(out->sink, header, length, error);
}

static conv_status pnm_begin(encoder *out, const image_metadata *metadata, conv_error *error) {
    pnm_writer *pnm = out->state;
    conv_type type = out->shape.type;
    int full_scale = (int)type_full_scale(type);
    pnm->maxval = metadata->white_level ? metadata->white_level : full_scale;
    if (type == CONV_F32 || pnm->maxval != full_scale)
        TRY(sink_allow_seeking(out->sink, error));
    if (type == CONV_U16 && !HOST_IS_BIG_ENDIAN) {
        pnm->swapped_row = malloc((size_t)image_row_bytes(&out->shape));
        if (!pnm->swapped_row)
            return OUT_OF_MEMORY(error);
    }
    return write_header(out, error);
}

static conv_status pnm_write(encoder *out, int64_t y, const conv_image *rows, conv_error *error) {
    pnm_writer *pnm = out->state;
    int64_t row_bytes = image_row_bytes(rows);
    if (rows->type == CONV_F32) {
        conv_image stored = rows_bottom_up(rows);
        sink_seek(out->sink,
                  pnm->pixels_offset + (out->shape.height - y - rows->height) * row_bytes);
        return sink_write_rows(out->sink, &stored, error);
    }
    int full_scale = (int)type_full_scale(rows->type);
    if (pnm->maxval < full_scale && largest_sample(rows) > pnm->maxval) {
        pnm->maxval = full_scale;
        TRY(write_header(out, error));
        sink_seek(out->sink, pnm->pixels_offset + y * row_bytes);
    }
    if (!pnm->swapped_row)
        return sink_write_rows(out->sink, rows, error);
    for (int64_t i = 0; i < rows->height; i++) {
        swap_samples(pnm->swapped_row, image_row(rows, i), image_row_samples(rows), 2);
        TRY(sink_write(out->sink, pnm->swapped_row, row_bytes, error));
    }
    return CONV_OK;
}

static void pnm_close(encoder *out) {
    free(((pnm_writer *)out->state)->swapped_row);
}

const encoder_methods pnm_encoder = {
    .state_size = sizeof(pnm_writer),
    .begin_page = pnm_begin,
    .write = pnm_write,
    .close = pnm_close,
};
