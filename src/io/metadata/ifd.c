#include "io/metadata/ifd.h"

#include "base/error.h"
#include "io/file/bytes.h"
#include "io/metadata/ifd_bytes.h"

enum { STORED_UNIT_NONE = 1, STORED_UNIT_CENTIMETRE = 3 };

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

uint64_t ifd_length(const ifd_file *file, uint64_t directory) {
    uint64_t count = directory ? load(file, directory, length_bytes(file->layout)) : 0;
    bool fits =
        count <= UINT16_MAX && is_inside(file, directory, entry_offset(file->layout, 0, count));
    return fits ? count : 0;
}

bool ifd_entry(const ifd_file *file, uint64_t directory, uint64_t index, ifd_field *field) {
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
    for (uint64_t i = 0, count = ifd_length(file, directory); i < count; i++)
        if (load(file, entry_offset(file->layout, directory, i), 2) == (uint64_t)tag)
            return ifd_entry(file, directory, i, field);
    return false;
}

uint64_t ifd_item(const ifd_file *file, const ifd_field *field, uint64_t index) {
    int size = number_bytes(field->type);
    return load(file, field->value + index * (uint64_t)size, size);
}

conv_status ifd_take(const ifd_file *file, const ifd_field *field, block_kind kind,
                     image_metadata *metadata, conv_error *error) {
    metadata_block label = {.kind = kind, .tag = (uint32_t)field->tag, .type = field->type};
    int64_t size = (int64_t)field->size;
    if (file->source)
        source_seek(file->source, (int64_t)field->value);
    TRY(file->source ? metadata_read(metadata, label, file->source, size, error)
                     : metadata_add(metadata, label, file->data + field->value, size, error));
    uint8_t *numbers = metadata->blocks[metadata->block_count - 1].bytes.data;
    int step = number_bytes(field->type);
    if (step > 1 && file->layout.big_endian != HOST_IS_BIG_ENDIAN)
        swap_samples(numbers, numbers, size / step, step);
    return CONV_OK;
}

double ifd_number(const ifd_file *file, uint64_t directory, int tag) {
    ifd_field field;
    if (!ifd_find(file, directory, tag, &field))
        return 0;
    double number = (double)ifd_item(file, &field, 0);
    if (field.type != FIELD_RATIO)
        return number;
    uint64_t divisor = ifd_item(file, &field, 1);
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
    uint64_t count = ifd_length(file, directory);
    uint64_t link = entry_offset(file->layout, directory, count);
    return count && is_inside(file, link, offset_bytes(file->layout)) ? link : 0;
}

uint64_t ifd_end(const ifd_file *file, uint64_t directory) {
    uint64_t end = ifd_link(file, directory) + offset_bytes(file->layout);
    ifd_field field;
    for (uint64_t i = 0, count = ifd_length(file, directory); i < count; i++)
        if (ifd_entry(file, directory, i, &field) && field.value + field.size > end)
            end = field.value + field.size;
    return end;
}

uint64_t ifd_next(const ifd_file *file, uint64_t link) {
    return link ? load(file, link, offset_bytes(file->layout)) : 0;
}
