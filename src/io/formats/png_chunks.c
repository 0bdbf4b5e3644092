#include "io/formats/png_chunks.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

#include "base/numbers.h"
#include "io/file/bytes.h"
#include "io/metadata/iptc.h"

#define XMP_KEYWORD "XML:com.adobe.xmp"
#define COMMENT_KEYWORD "Comment"
/* How ImageMagick and exiftool keep a JPEG's blocks: a name, a size and hexadecimal digits. */
#define RAW_KEYWORD "Raw profile type "

#define LONGEST_TEXT (64 * MIB)

static bool is_type(const char *type, const char *name) {
    return memcmp(type, name, PNG_TYPE_BYTES) == 0;
}

/* ---- Reading ---- */

static conv_status inflate_text(const uint8_t *from, size_t size, blob *text, conv_error *error) {
    z_stream stream = {.next_in = (Bytef *)from, .avail_in = (uInt)size};
    if (inflateInit(&stream) != Z_OK)
        return OUT_OF_MEMORY(error);
    conv_status status = CONV_OK;
    for (int result = Z_OK; result == Z_OK && status == CONV_OK;) {
        uint8_t piece[32 * KIB];
        stream.next_out = piece;
        stream.avail_out = sizeof piece;
        result = inflate(&stream, Z_NO_FLUSH);
        status = text->size > LONGEST_TEXT
                     ? BAD_FILE(error, "a PNG's text is over the limit of 64 MiB")
                     : blob_append(text, piece, sizeof piece - stream.avail_out, error);
    }
    inflateEnd(&stream);
    return status;
}

/* After the keyword, zTXt has a method. iTXt has a flag, a method and two more strings. */
static conv_status extract_text(const char *type, const blob *chunk, blob *text,
                                conv_error *error) {
    size_t at = strlen(blob_text(chunk)) + 1;
    bool is_compressed = is_type(type, "zTXt");
    at += is_compressed;
    if (is_type(type, "iTXt") && at < chunk->size) {
        is_compressed = chunk->data[at];
        at += 2;
        for (int strings = 0; strings < 2 && at < chunk->size; strings++)
            at += strlen(blob_text(chunk) + at) + 1;
    }
    if (at >= chunk->size)
        return CONV_OK;
    return is_compressed ? inflate_text(chunk->data + at, chunk->size - at, text, error)
                         : blob_set(text, chunk->data + at, chunk->size - at, error);
}

static void decode_digits(blob *text) {
    const char *next = blob_text(text);
    for (int lines = 0; lines < 2; lines++) {
        next += strspn(next, "\n");
        next += strcspn(next, "\n");
    }
    size_t size = 0;
    for (unsigned digits = 1; *next; next++) { /* a leading 1 counts them */
        int digit = tolower((unsigned char)*next);
        if (isxdigit(digit))
            digits = digits << 4 | (unsigned)(isdigit(digit) ? digit - '0' : digit - 'a' + 10);
        if (digits > UINT8_MAX) {
            text->data[size++] = (uint8_t)digits;
            digits = 1;
        }
    }
    blob_remove(text, size, text->size - size);
}

static conv_status take_raw(const char *name, blob *bytes, image_metadata *metadata,
                            conv_error *error) {
    decode_digits(bytes);
    if (starts_with(blob_text(bytes), "8BIM"))
        return iptc_read_resources(bytes, metadata, error);
    block_kind kind = strcasecmp(name, "xmp") == 0    ? BLOCK_XMP
                      : strcasecmp(name, "iptc") == 0 ? BLOCK_IPTC
                      : strcasecmp(name, "exif") == 0 || starts_with(blob_text(bytes), "Exif")
                          ? BLOCK_EXIF
                          : BLOCK_PNG_TEXT;
    if (kind == BLOCK_PNG_TEXT) /* nothing says that it holds no picture */
        return CONV_OK;
    return metadata_adopt(metadata, (metadata_block){.kind = kind}, bytes, CONV_OK, error);
}

static conv_status take_text(const char *type, const blob *chunk, blob *text,
                             image_metadata *metadata, conv_error *error) {
    const char *keyword = blob_text(chunk);
    TRY(extract_text(type, chunk, text, error));
    if (starts_with(keyword, RAW_KEYWORD))
        return text->size ? take_raw(keyword + strlen(RAW_KEYWORD), text, metadata, error)
                          : CONV_OK;
    metadata_block label = {.kind = strcmp(keyword, XMP_KEYWORD) == 0 ? BLOCK_XMP : BLOCK_COMMENT};
    return metadata_adopt(metadata, label, text, CONV_OK, error);
}

/* Whether a chunk says what a viewer assumes anyway, to within rounding. */
static bool says_srgb(const char *type, const blob *chunk) {
    static const int gamma[] = {45455};
    static const int primaries[] = {31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000};
    if (is_type(type, "cICP"))
        return chunk->size == 4 && memcmp(chunk->data, (uint8_t[]){1, 13, 0, 1}, 4) == 0;
    if (!is_type(type, "gAMA") && !is_type(type, "cHRM"))
        return is_type(type, "sRGB");
    const int *wanted = is_type(type, "gAMA") ? gamma : primaries;
    bool agrees = chunk->size == (wanted == gamma ? sizeof gamma : sizeof primaries);
    for (size_t i = 0; agrees && 4 * i < chunk->size; i++)
        agrees = llabs((long long)load_number(chunk->data + 4 * i, 4, true) - wanted[i]) < 100;
    return agrees;
}

static conv_status sort_chunk(const char *type, blob *chunk, image_metadata *metadata,
                              conv_error *error) {
    metadata_block label = {.tag = (uint32_t)load_number((const uint8_t *)type, 4, true)};
    const char *keyword = blob_text(chunk);
    if (is_type(type, "eXIf")) {
        label.kind = BLOCK_EXIF;
    } else if (memcmp(type + 2, "Xt", 2) != 0) {
        label.kind = says_srgb(type, chunk) ? BLOCK_PNG_SRGB : BLOCK_PNG_COLOUR;
    } else if (strcmp(keyword, XMP_KEYWORD) == 0 || starts_with(keyword, RAW_KEYWORD) ||
               (strcmp(keyword, COMMENT_KEYWORD) == 0 && !is_type(type, "iTXt"))) {
        blob text = {0};
        conv_status status = take_text(type, chunk, &text, metadata, error);
        blob_release(&text);
        return status;
    } else if (starts_with(keyword, "exif:thumbnail:") ||
               strcmp(keyword, "exif:Orientation") == 0) {
        return CONV_OK; /* ImageMagick's copies of fields that do not stay true */
    } else {
        label.kind = BLOCK_PNG_TEXT;
    }
    return metadata_adopt(metadata, label, chunk, CONV_OK, error);
}

conv_status png_take_chunk(const char *type, source *in, int64_t size, image_metadata *metadata,
                           conv_error *error) {
    bool is_carried = false;
    for (size_t at = 0; at < sizeof PNG_CARRIED_CHUNKS; at += PNG_TYPE_BYTES + 1)
        is_carried |= is_type(type, &PNG_CARRIED_CHUNKS[at]);
    if (!is_carried)
        return CONV_OK;
    if (size > LONGEST_TEXT)
        return BAD_FILE(error, "a PNG's %.4s chunk is over the limit of 64 MiB", type);
    blob chunk = {0};
    conv_status status = blob_set(&chunk, NULL, (size_t)size, error);
    if (status == CONV_OK)
        status = source_read(in, chunk.data, size, error);
    if (status == CONV_OK)
        status = sort_chunk(type, &chunk, metadata, error);
    blob_release(&chunk);
    return status;
}

/* ---- Writing ---- */

static conv_status encode_digits(const blob *bytes, blob *contents, conv_error *error) {
    enum { BYTES_A_LINE = 36 };
    char start[64];
    int size = snprintf(start, sizeof start, RAW_KEYWORD "iptc%c\nIPTC\n%8zu", 0, bytes->size);
    TRY(blob_set(contents, start, (size_t)size, error));
    size_t lines = (bytes->size + BYTES_A_LINE - 1) / BYTES_A_LINE;
    TRY(blob_append(contents, NULL, 2 * bytes->size + lines, error));
    char *next = (char *)contents->data + size;
    for (size_t i = 0; i < bytes->size; i++)
        next += sprintf(next, "%s%02x", i % BYTES_A_LINE ? "" : "\n", bytes->data[i]);
    return blob_append(contents, "\n", 1, error);
}

static conv_status build_resources(const image_metadata *metadata, blob *contents,
                                   conv_error *error) {
    blob resources = {0};
    conv_status status = iptc_write_resources(metadata, &resources, error);
    if (status == CONV_OK)
        status = encode_digits(&resources, contents, error);
    blob_release(&resources);
    return status;
}

conv_status png_build_chunk(const image_metadata *metadata, const metadata_block *block,
                            char type[PNG_TYPE_BYTES], blob *contents, conv_error *error) {
    const blob *bytes = &block->bytes;
    bool is_first = block == metadata_find(metadata, block->kind, 0);
    const char *name = block->kind == BLOCK_EXIF  ? "eXIf"
                       : block->kind == BLOCK_XMP ? "iTXt"
                                                  : "tEXt";
    memcpy(type, name, PNG_TYPE_BYTES);
    switch (block->kind) {
    case BLOCK_EXIF:
        return blob_set(contents, bytes->data, is_first ? bytes->size : 0, error);
    case BLOCK_XMP:
        TRY(blob_set(contents, XMP_KEYWORD "\0\0\0\0", sizeof XMP_KEYWORD + 4, error));
        return blob_append(contents, bytes->data, strlen(blob_text(bytes)), error);
    case BLOCK_COMMENT:
        TRY(blob_set(contents, COMMENT_KEYWORD, sizeof COMMENT_KEYWORD, error));
        return blob_append(contents, bytes->data, strlen(blob_text(bytes)), error);
    case BLOCK_IPTC:
        return is_first ? build_resources(metadata, contents, error) : CONV_OK;
    case BLOCK_PNG_COLOUR:
    case BLOCK_PNG_SRGB:
    case BLOCK_PNG_TEXT:
        store_number((uint8_t *)type, PNG_TYPE_BYTES, true, block->tag);
        if (is_type(type, "sRGB") && metadata_find(metadata, BLOCK_ICC_PROFILE, 0))
            return CONV_OK; /* a PNG may not have both */
        return blob_set(contents, bytes->data, bytes->size, error);
    default:
        return CONV_OK;
    }
}
