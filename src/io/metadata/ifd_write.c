#include "base/error.h"
#include "io/file/bytes.h"
#include "io/metadata/ifd_bytes.h"

/* The main directory leads to the EXIF one, and that to the interoperability one. */
enum { DEEPEST_DIRECTORY = 2 };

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
    return blob_append(&to->bytes, NULL, bytes + bytes % 2, error);
}

/* Many fields may point to the same bytes, or a directory to itself. */
static conv_status grow_copy(const ifd_file *file, ifd_builder *to, uint64_t bytes,
                             conv_error *error) {
    if (to->bytes.size + bytes > min64((int64_t)file->size, 256 * MIB) + (uint64_t)(16 * MIB))
        return FAIL(error, CONV_ERROR_DATA, "the EXIF data is damaged: its fields overlap");
    return grow(to, bytes, error);
}

conv_status ifd_append_header(ifd_builder *to, uint64_t first, conv_error *error) {
    int width = offset_bytes(to->layout);
    TRY(grow(to, 2 * (uint64_t)width, error));
    store(to, 0, 2, to->layout.big_endian ? BIG_ENDIAN_MARK : LITTLE_ENDIAN_MARK);
    store(to, 2, 2, to->layout.wide ? WIDE_VERSION : CLASSIC_VERSION);
    store(to, 4, 2, width); /* BigTIFF's alone: otherwise the offset covers it */
    store(to, width, width, first ? first : to->bytes.size);
    return CONV_OK;
}

conv_status ifd_add(image_metadata *fields, int tag, int type, const void *data, size_t size,
                    conv_error *error) {
    metadata_block label = {.kind = BLOCK_TIFF_FIELD, .tag = (uint32_t)tag, .type = type};
    return size ? metadata_add(fields, label, data, (int64_t)size, error) : CONV_OK;
}

static conv_status add_numbers(image_metadata *fields, int tag, int type, const uint64_t *numbers,
                               int step, int64_t count, conv_error *error) {
    int size = item_bytes(type);
    TRY(ifd_add(fields, tag, type, NULL, (size_t)(count * size), error));
    for (int64_t i = 0; i < count; i++)
        store_number(fields->blocks[fields->block_count - 1].bytes.data + i * size, size,
                     HOST_IS_BIG_ENDIAN, numbers[i * step]);
    return CONV_OK;
}

conv_status ifd_add_numbers(image_metadata *fields, int tag, int type, const uint64_t *numbers,
                            int64_t count, conv_error *error) {
    return add_numbers(fields, tag, type, numbers, 1, count, error);
}

conv_status ifd_add_repeated(image_metadata *fields, int tag, int type, uint64_t number,
                             int64_t count, conv_error *error) {
    return add_numbers(fields, tag, type, &number, 0, count, error);
}

/* Returns where the entry's value goes. */
static uint64_t store_entry(ifd_builder *to, uint64_t entry, int tag, int type, uint64_t count) {
    store(to, entry, 2, tag);
    store(to, entry + ENTRY_TYPE, 2, type);
    store(to, entry + ENTRY_COUNT, offset_bytes(to->layout), count);
    return entry + ENTRY_COUNT + offset_bytes(to->layout);
}

static conv_status append_field(ifd_builder *to, uint64_t entry, const metadata_block *field,
                                conv_error *error) {
    size_t size = field->bytes.size;
    uint64_t value = store_entry(to, entry, (int)field->tag, field->type,
                                 size / (size_t)max64(item_bytes(field->type), 1));
    if (size > (size_t)offset_bytes(to->layout)) {
        store(to, value, offset_bytes(to->layout), to->origin + to->bytes.size);
        value = to->bytes.size;
        TRY(grow(to, size, error));
    }
    int step = number_bytes(field->type);
    for (size_t done = 0; step > 0 && done + step <= size; done += step)
        store(to, value + done, step,
              load_number(field->bytes.data + done, step, HOST_IS_BIG_ENDIAN));
    return CONV_OK;
}

/* Returns how many are left at the front. */
static int sort_without_repeats(metadata_block *fields, int count) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        metadata_block field = fields[i];
        int place = kept;
        while (place > 0 && fields[place - 1].tag > field.tag)
            place--;
        if (place > 0 && fields[place - 1].tag == field.tag)
            continue;
        fields[i] = fields[kept];
        memmove(fields + place + 1, fields + place, (size_t)(kept++ - place) * sizeof *fields);
        fields[place] = field;
    }
    return kept;
}

conv_status ifd_append_fields(ifd_builder *to, image_metadata *fields, uint64_t *link,
                              conv_error *error) {
    int count = sort_without_repeats(fields->blocks, fields->block_count);
    uint64_t start = to->bytes.size;
    *link = to->origin + entry_offset(to->layout, start, count);
    TRY(grow(to, entry_offset(to->layout, 0, count) + offset_bytes(to->layout), error));
    store(to, start, length_bytes(to->layout), count);
    for (int i = 0; i < count; i++)
        TRY(append_field(to, entry_offset(to->layout, start, i), &fields->blocks[i], error));
    return CONV_OK;
}

static conv_status copy_field(const ifd_file *file, const ifd_field *field, ifd_builder *to,
                              uint64_t entry, conv_error *error) {
    uint64_t value = store_entry(to, entry, field->tag, field->type, field->count);
    if (field->size > (uint64_t)offset_bytes(to->layout)) {
        store(to, value, offset_bytes(to->layout), to->origin + to->bytes.size);
        value = to->bytes.size;
        TRY(grow_copy(file, to, field->size, error));
    }
    int step = number_bytes(field->type);
    for (uint64_t i = 0; i * step < field->size; i++)
        store(to, value + i * step, step, ifd_item(file, field, i));
    return CONV_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): it stops at DEEPEST_DIRECTORY. */
static conv_status copy_directory(const ifd_file *file, uint64_t directory, const int *tags,
                                  int depth, ifd_builder *to, conv_error *error) {
    uint64_t start = to->bytes.size, count = ifd_length(file, directory), copied = 0;
    int width = offset_bytes(to->layout);
    TRY(grow_copy(file, to, entry_offset(to->layout, 0, count) + width, error));
    for (uint64_t i = 0; i < count; i++) {
        ifd_field field;
        if (!ifd_entry(file, directory, i, &field) || !is_wanted(&field, tags, depth))
            continue;
        uint64_t entry = entry_offset(to->layout, start, copied++);
        if (!leads_to_directory(field.tag)) {
            TRY(copy_field(file, &field, to, entry, error));
            continue;
        }
        int type = to->layout.wide ? FIELD_WIDE_OFFSET : FIELD_LONG;
        store(to, store_entry(to, entry, field.tag, type, 1), width, to->origin + to->bytes.size);
        uint64_t inner = ifd_item(file, &field, 0);
        TRY(copy_directory(file, inner, NULL, depth + 1, to, error));
    }
    store(to, start, length_bytes(to->layout), copied);
    return CONV_OK;
}

conv_status ifd_copy(const ifd_file *file, uint64_t directory, const int *tags, ifd_builder *to,
                     conv_error *error) {
    return copy_directory(file, directory, tags, 0, to, error);
}
