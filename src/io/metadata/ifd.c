#include "io/metadata/ifd.h"

#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "io/file/bytes.h"

enum { LITTLE_ENDIAN_MARK = 0x4949, BIG_ENDIAN_MARK = 0x4d4d, CLASSIC_HEADER_BYTES = 8 };
enum { STORED_UNIT_NONE = 1, STORED_UNIT_CENTIMETRE = 3 };
enum { CLASSIC_VERSION = 42, WIDE_VERSION = 43, FIELD_WIDE_OFFSET = 18 };

/* An entry is a tag and a type of 2 bytes each, then a count and a value of one offset's size. */
enum { ENTRY_TYPE = 2, ENTRY_COUNT = 4 };

/* The main directory leads to the EXIF one, and that to the interoperability one. */
enum { DEEPEST_DIRECTORY = 2 };

#define MOST_COPIED_BYTES (16 * MIB)

static int offset_bytes(ifd_layout layout) {
    return layout.wide ? 8 : 4;
}

static int length_bytes(ifd_layout layout) {
    return layout.wide ? 8 : 2;
}

static uint64_t entry_offset(ifd_layout layout, uint64_t directory, uint64_t index) {
    return directory + length_bytes(layout) + index * (ENTRY_COUNT + 2 * offset_bytes(layout));
}

static int item_bytes(int type) {
    static const uint8_t sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    return type < COUNT_OF(sizes) ? sizes[type] : 0;
}

/* A ratio is two numbers. */
static int number_bytes(int type) {
    return type == FIELD_RATIO || type == FIELD_SIGNED_RATIO ? 4 : item_bytes(type);
}

static bool is_inside(const ifd_file *file, uint64_t offset, uint64_t size) {
    return offset <= file->size && size <= file->size - offset;
}

static uint64_t load(const ifd_file *file, uint64_t offset, int size) {
    if (!is_inside(file, offset, size))
        return 0;
    if (file->data)
        return load_number(file->data + offset, size, file->layout.big_endian);
    uint8_t bytes[sizeof(uint64_t)] = {0};
    source_seek(file->source, (int64_t)offset);
    source_read_some(file->source, bytes, size);
    return load_number(bytes, size, file->layout.big_endian);
}

static ifd_file with_header(ifd_file file) {
    uint64_t order = load(&file, 0, 2);
    if (order != LITTLE_ENDIAN_MARK && order != BIG_ENDIAN_MARK)
        return file;
    file.layout.big_endian = order == BIG_ENDIAN_MARK;
    uint64_t version = load(&file, 2, 2);
    file.layout.wide = version == WIDE_VERSION;
    if (version == CLASSIC_VERSION || version == WIDE_VERSION)
        file.first_directory = load(&file, offset_bytes(file.layout), offset_bytes(file.layout));
    return file;
}

ifd_file ifd_open(const blob *bytes) {
    return with_header((ifd_file){.data = bytes->data, .size = bytes->size});
}

ifd_file ifd_open_source(source *in) {
    return with_header((ifd_file){.source = in, .size = (uint64_t)source_size(in)});
}

static uint64_t entry_count(const ifd_file *file, uint64_t directory) {
    uint64_t count = directory ? load(file, directory, length_bytes(file->layout)) : 0;
    bool fits =
        count <= UINT16_MAX && is_inside(file, directory, entry_offset(file->layout, 0, count));
    return fits ? count : 0;
}

static bool read_field(const ifd_file *file, uint64_t directory, uint64_t index, ifd_field *field) {
    int width = offset_bytes(file->layout);
    field->entry = entry_offset(file->layout, directory, index);
    field->tag = (int)load(file, field->entry, 2);
    field->type = (int)load(file, field->entry + ENTRY_TYPE, 2);
    field->count = load(file, field->entry + ENTRY_COUNT, width);
    field->size = field->count <= file->size ? field->count * item_bytes(field->type) : 0;
    field->value = field->entry + ENTRY_COUNT + width;
    if (field->size > (uint64_t)width)
        field->value = load(file, field->value, width);
    return field->size > 0 && is_inside(file, field->value, field->size);
}

bool ifd_find(const ifd_file *file, uint64_t directory, int tag, ifd_field *field) {
    for (uint64_t i = 0, count = entry_count(file, directory); i < count; i++)
        if (load(file, entry_offset(file->layout, directory, i), 2) == (uint64_t)tag)
            return read_field(file, directory, i, field);
    return false;
}

double ifd_number(const ifd_file *file, uint64_t directory, int tag) {
    ifd_field field;
    if (!ifd_find(file, directory, tag, &field))
        return 0;
    double number = (double)load(file, field.value, number_bytes(field.type));
    if (field.type != FIELD_RATIO)
        return number;
    uint64_t divisor = load(file, field.value + 4, 4);
    return divisor ? number / (double)divisor : 0;
}

uint64_t ifd_offset(const ifd_file *file, uint64_t directory, int tag) {
    double offset = ifd_number(file, directory, tag);
    return offset <= (double)file->size ? (uint64_t)offset : 0;
}

resolution ifd_resolution(const ifd_file *file, uint64_t directory) {
    double unit = ifd_number(file, directory, TAG_RESOLUTION_UNIT);
    return (resolution){
        ifd_number(file, directory, TAG_X_RESOLUTION),
        ifd_number(file, directory, TAG_Y_RESOLUTION),
        unit == STORED_UNIT_NONE         ? UNIT_NONE
        : unit == STORED_UNIT_CENTIMETRE ? UNIT_CENTIMETRE
                                         : UNIT_INCH,
    };
}

uint64_t ifd_link(const ifd_file *file, uint64_t directory) {
    uint64_t count = entry_count(file, directory);
    uint64_t link = entry_offset(file->layout, directory, count);
    return count && is_inside(file, link, offset_bytes(file->layout)) ? link : 0;
}

/* ---- Copying ---- */

static bool leads_to_directory(int tag) {
    return tag == TAG_EXIF_DIRECTORY || tag == TAG_GPS_DIRECTORY ||
           tag == TAG_INTEROPERABILITY_DIRECTORY;
}

static bool is_wanted(const ifd_field *field, const int *tags, int depth) {
    if (leads_to_directory(field->tag) && depth == DEEPEST_DIRECTORY)
        return false;
    while (tags && *tags && *tags != field->tag)
        tags++;
    return !tags || *tags;
}

static void store(ifd_builder *to, uint64_t offset, int size, uint64_t value) {
    store_number(to->bytes.data + offset, size, to->layout.big_endian, value);
}

/* Appends zeros, and one more if the next offset would be odd. */
static conv_status grow(ifd_builder *to, uint64_t bytes, conv_error *error) {
    uint64_t size = to->bytes.size + bytes + bytes % 2;
    if (size > MOST_COPIED_BYTES)
        return FAIL(error, CONV_ERROR_DATA, "the EXIF data is damaged: it holds over 16 MiB");
    uint8_t *data = realloc(to->bytes.data, size);
    if (!data)
        return OUT_OF_MEMORY(error);
    memset(data + to->bytes.size, 0, size - to->bytes.size);
    to->bytes = (blob){data, size};
    return CONV_OK;
}

conv_status ifd_start_exif(ifd_builder *to, bool big_endian, conv_error *error) {
    *to = (ifd_builder){.layout.big_endian = big_endian};
    TRY(grow(to, CLASSIC_HEADER_BYTES, error));
    store(to, 0, 2, big_endian ? BIG_ENDIAN_MARK : LITTLE_ENDIAN_MARK);
    store(to, 2, 2, CLASSIC_VERSION);
    store(to, 4, 4, CLASSIC_HEADER_BYTES);
    return CONV_OK;
}

/* Returns where the entry's value goes. */
static uint64_t store_entry(ifd_builder *to, uint64_t entry, int tag, int type, uint64_t count) {
    store(to, entry, 2, tag);
    store(to, entry + ENTRY_TYPE, 2, type);
    store(to, entry + ENTRY_COUNT, offset_bytes(to->layout), count);
    return entry + ENTRY_COUNT + offset_bytes(to->layout);
}

static conv_status copy_field(const ifd_file *file, const ifd_field *field, ifd_builder *to,
                              uint64_t entry, conv_error *error) {
    uint64_t value = store_entry(to, entry, field->tag, field->type, field->count);
    if (field->size > (uint64_t)offset_bytes(to->layout)) {
        store(to, value, offset_bytes(to->layout), to->origin + to->bytes.size);
        value = to->bytes.size;
        TRY(grow(to, field->size, error));
    }
    int step = number_bytes(field->type);
    for (uint64_t done = 0; done < field->size; done += step)
        store(to, value + done, step, load(file, field->value + done, step));
    return CONV_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): it stops at DEEPEST_DIRECTORY. */
static conv_status copy_directory(const ifd_file *file, uint64_t directory, const int *tags,
                                  int depth, ifd_builder *to, conv_error *error) {
    uint64_t start = to->bytes.size, count = entry_count(file, directory), copied = 0;
    int width = offset_bytes(to->layout);
    TRY(grow(to, entry_offset(to->layout, 0, count) + width, error));
    for (uint64_t i = 0; i < count; i++) {
        ifd_field field;
        if (!read_field(file, directory, i, &field) || !is_wanted(&field, tags, depth))
            continue;
        uint64_t entry = entry_offset(to->layout, start, copied++);
        if (!leads_to_directory(field.tag)) {
            TRY(copy_field(file, &field, to, entry, error));
            continue;
        }
        int type = to->layout.wide ? FIELD_WIDE_OFFSET : FIELD_LONG;
        store(to, store_entry(to, entry, field.tag, type, 1), width, to->origin + to->bytes.size);
        uint64_t inner = load(file, field.value, number_bytes(field.type));
        TRY(copy_directory(file, inner, NULL, depth + 1, to, error));
    }
    store(to, start, length_bytes(to->layout), copied);
    return CONV_OK;
}

conv_status ifd_copy(const ifd_file *file, uint64_t directory, const int *tags, ifd_builder *to,
                     conv_error *error) {
    return copy_directory(file, directory, tags, 0, to, error);
}
