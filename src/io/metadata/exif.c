#include "io/metadata/exif.h"

#include "io/codec.h"
#include "io/file/bytes.h"
#include "io/metadata/ifd.h"

/* An entry after its tag: type, count and value. */
enum { TAG_BYTES = 2, ENTRY_BODY_BYTES = 10, LINK_BYTES = 4 };

static ifd_file open_exif(const blob *exif) {
    ifd_file file = ifd_open(exif);
    if (file.layout.wide)
        file.first_directory = 0;
    return file;
}

void exif_remove_prefix(blob *exif) {
    if (exif->size < sizeof EXIF_PREFIX ||
        memcmp(exif->data, EXIF_PREFIX, strlen(EXIF_PREFIX)) != 0)
        return;
    blob_remove(exif, 0, sizeof EXIF_PREFIX);
}

unsigned exif_orientation(const blob *exif) {
    ifd_file file = open_exif(exif);
    double value = ifd_number(&file, file.first_directory, TAG_ORIENTATION);
    return value <= TURN_ANTICLOCKWISE ? (unsigned)value : 0;
}

resolution exif_resolution(const blob *exif) {
    ifd_file file = open_exif(exif);
    return ifd_resolution(&file, file.first_directory);
}

static void swap_fields(blob *exif, const ifd_file *file, uint64_t directory, int tag, int other) {
    ifd_field first, second;
    if (!ifd_find(file, directory, tag, &first) || !ifd_find(file, directory, other, &second))
        return;
    uint8_t body[ENTRY_BODY_BYTES];
    memcpy(body, exif->data + first.entry + TAG_BYTES, sizeof body);
    memcpy(exif->data + first.entry + TAG_BYTES, exif->data + second.entry + TAG_BYTES,
           sizeof body);
    memcpy(exif->data + second.entry + TAG_BYTES, body, sizeof body);
}

static void set_field(blob *exif, const ifd_file *file, uint64_t directory, int tag,
                      int64_t value) {
    ifd_field field;
    if (ifd_find(file, directory, tag, &field) && field.count == 1)
        store_number(exif->data + field.value, (int)field.size, file->layout.big_endian,
                     (uint64_t)value);
}

static void divide_resolution(blob *exif, const ifd_file *file, int tag, int64_t divisor) {
    enum { TERM_BYTES = 4, RATIO_BYTES = 8 };
    ifd_field field;
    if (!ifd_find(file, file->first_directory, tag, &field) || field.size != RATIO_BYTES)
        return;
    bool big_endian = file->layout.big_endian;
    uint8_t *ratio = exif->data + field.value;
    uint64_t above = load_number(ratio, TERM_BYTES, big_endian);
    uint64_t below = load_number(ratio + TERM_BYTES, TERM_BYTES, big_endian) * (uint64_t)divisor;
    for (; below > UINT32_MAX; below /= 2)
        above /= 2;
    store_number(ratio, TERM_BYTES, big_endian, above);
    store_number(ratio + TERM_BYTES, TERM_BYTES, big_endian, below);
}

void exif_move(blob *exif, const conv_image *shape, const sample_grid *grid) {
    ifd_file file = open_exif(exif);
    uint64_t directory = ifd_offset(&file, file.first_directory, TAG_EXIF_DIRECTORY);
    set_field(exif, &file, directory, TAG_PIXEL_WIDTH, shape->width);
    set_field(exif, &file, directory, TAG_PIXEL_HEIGHT, shape->height);
    divide_resolution(exif, &file, TAG_X_RESOLUTION, grid->step[AXIS_X]);
    divide_resolution(exif, &file, TAG_Y_RESOLUTION, grid->step[AXIS_Y]);
}

void exif_make_upright(blob *exif, bool swaps_axes) {
    ifd_file file = open_exif(exif);
    set_field(exif, &file, file.first_directory, TAG_ORIENTATION, UPRIGHT);
    if (!swaps_axes)
        return;
    swap_fields(exif, &file, file.first_directory, TAG_X_RESOLUTION, TAG_Y_RESOLUTION);
    swap_fields(exif, &file, ifd_offset(&file, file.first_directory, TAG_EXIF_DIRECTORY),
                TAG_PIXEL_WIDTH, TAG_PIXEL_HEIGHT);
}

/* Erases what two fields of the thumbnail's directory point to: a JPEG, or strips. */
static void erase_pieces(blob *exif, const ifd_file *file, uint64_t directory, int offsets_tag,
                         int sizes_tag) {
    ifd_field offsets, sizes;
    if (!ifd_find(file, directory, offsets_tag, &offsets) ||
        !ifd_find(file, directory, sizes_tag, &sizes))
        return;
    for (uint64_t i = 0, erased = 0; i < offsets.count && i < sizes.count && erased < exif->size;
         i++) {
        uint64_t offset = ifd_item(file, &offsets, i), size = ifd_item(file, &sizes, i);
        if (offset <= file->first_directory || offset >= exif->size)
            continue;
        size = size < exif->size - offset ? size : exif->size - offset;
        memset(exif->data + offset, 0, size);
        erased += size;
    }
}

/* Where the JPEG whose first segment is at `at` ends, or 0 if segments do not lead to a scan. */
static size_t jpeg_end(const blob *exif, size_t at) {
    enum { MOST_SEGMENTS = 64, LOWEST_MARKER = 0xc0, START_OF_SCAN = 0xda };
    for (int i = 0; i < MOST_SEGMENTS && at + 4 <= exif->size; i++) {
        const uint8_t *segment = exif->data + at;
        if (segment[0] != 0xff || segment[1] < LOWEST_MARKER)
            break;
        if (segment[1] == START_OF_SCAN) {
            const uint8_t *end = memmem(segment, exif->size - at, "\xff\xd9", 2);
            return end ? (size_t)(end + 2 - exif->data) : exif->size;
        }
        at += 2 + load_number(segment + 2, 2, true);
    }
    return 0;
}

void exif_remove_pictures(blob *exif) {
    ifd_file file = open_exif(exif);
    uint64_t link = ifd_link(&file, file.first_directory), directory = ifd_next(&file, link);
    erase_pieces(exif, &file, directory, TAG_THUMBNAIL_OFFSET, TAG_THUMBNAIL_SIZE);
    erase_pieces(exif, &file, directory, TAG_STRIP_OFFSETS, TAG_STRIP_SIZES);
    if (link)
        memset(exif->data + link, 0, LINK_BYTES);
    /* Every maker has notes of its own kind, and some change a preview's first byte. */
    for (size_t at = 1; at < exif->size; at++) {
        size_t end = exif->data[at] == 0xd8 ? jpeg_end(exif, at + 1) : 0;
        if (end)
            memset(exif->data + at - 1, 0, end - at + 1);
    }
}
