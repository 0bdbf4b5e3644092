#include "io/formats/npy_header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "core/types.h"
#include "io/file/bytes.h"

enum { SIGNATURE_BYTES = 6, VERSION_END = 8, TEXT_START = 10, LONGEST_TEXT = 10000 };
enum { ALIGNMENT = 64, LONGEST_EXTENT = 22 };

/* What follows the key and its colon, or "". */
static const char *value_of(const char *text, const char *key) {
    const char *found = strstr(text, key);
    if (!found)
        return "";
    found += strlen(key);
    return found + strspn(found + strspn(found, "'\""), " \t\n:") + strspn(found, "'\"");
}

static conv_status parse_type(const char *text, npy_header *header, conv_error *error) {
    if (*text == '[')
        return BAD_FILE(error, "a structured array is not supported; save one of its fields");
    if (*text != '\'' && *text != '"')
        return BAD_FILE(error, "damaged .npy: the header names no type");
    const char *code = text + 1 + (text[1] && strchr("<>|=", text[1]));
    header->is_swapped = text[1] == (HOST_IS_BIG_ENDIAN ? '<' : '>');
    header->kind = *code;
    char *end = NULL;
    long bytes = *code ? strtol(code + 1, &end, 10) : 0;
    for (conv_type type = 0; end && *end == *text && (int)type < C_TYPE_COUNT; type++) {
        bool is_same = *code == *type_name(type) && bytes == type_size(type);
        bool is_small = (*code == 'b' && bytes == 1) || (*code == 'f' && bytes == 2);
        bool is_long = *code == 'f' && bytes == sizeof(long double);
        if (is_same || (is_small && type == CONV_F32) || (is_long && type == CONV_F64)) {
            header->type = type;
            header->item_bytes = (int)bytes;
            return CONV_OK;
        }
    }
    return BAD_FILE(error, "the array's type, %.*s, is not supported; save real numbers",
                    (int)min64((int64_t)strcspn(text + 1, "'\"\n"), 16), text + 1);
}

static conv_status parse_shape(const char *text, npy_header *header, conv_error *error) {
    bool is_open = *text == '(';
    for (text += is_open; is_open && header->count < MOST_ARRAY_AXES;) {
        text += strspn(text, " ");
        if (*text < '0' || *text > '9')
            break;
        char *end;
        header->extents[header->count++] = strtoll(text, &end, 10);
        text = end + strspn(end, "L, "); /* Python 2 wrote 3L */
    }
    if (!is_open || *text != ')')
        return BAD_FILE(error, "damaged .npy: the shape is not up to %d whole numbers",
                        MOST_ARRAY_AXES);
    return header->count ? CONV_OK : BAD_FILE(error, "the array is a single number, not an image");
}

conv_status npy_read_header(source *in, npy_header *header, conv_error *error) {
    uint8_t start[VERSION_END + 4];
    TRY(source_read(in, start, VERSION_END, error));
    int version = start[SIGNATURE_BYTES], length_bytes = version == 1 ? 2 : 4;
    if (version < 1 || version > 3)
        return BAD_FILE(error, "version %d of .npy is not supported", version);
    TRY(source_read(in, start + VERSION_END, length_bytes, error));
    int64_t length = (int64_t)load_number(start + VERSION_END, length_bytes, false);
    if (length > LONGEST_TEXT)
        return BAD_FILE(error, "the .npy header is over the limit of %d bytes", LONGEST_TEXT);
    char text[LONGEST_TEXT + 1];
    TRY(source_read(in, text, length, error));
    text[length] = '\0';
    TRY(parse_type(value_of(text, "descr"), header, error));
    const char *order = value_of(text, "fortran_order");
    header->is_fortran = starts_with(order, "True");
    if (!header->is_fortran && !starts_with(order, "False"))
        return BAD_FILE(error, "damaged .npy: fortran_order is neither True nor False");
    return parse_shape(value_of(text, "shape"), header, error);
}

conv_status npy_write_header(sink *out, conv_type type, const int64_t *extents, int count,
                             int64_t *size, conv_error *error) {
    char bytes[(MOST_ARRAY_AXES + 16) * LONGEST_EXTENT] = "\x93NUMPY\1";
    char order = type_size(type) == 1 ? '|' : HOST_IS_BIG_ENDIAN ? '>' : '<';
    char *end = bytes + TEXT_START;
    end += sprintf(end, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (", order,
                   *type_name(type), type_size(type));
    for (int i = 0; i < count; i++)
        end += sprintf(end, "%" PRId64 "%s", extents[i], i + 1 < count ? ", " : i ? "" : ",");
    end += sprintf(end, "), }");
    if (*size == 0)
        *size = round_up(end - bytes + LONGEST_EXTENT, ALIGNMENT);
    memset(end, ' ', (size_t)(bytes + *size - end));
    bytes[*size - 1] = '\n';
    store_number((uint8_t *)bytes + VERSION_END, 2, false, (uint64_t)(*size - TEXT_START));
    return sink_write(out, bytes, *size, error);
}
