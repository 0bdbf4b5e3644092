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

void exif_make_upright(blob *exif, bool swaps_axes) {
    ifd_file file = open_exif(exif);
    ifd_field field;
    if (ifd_find(&file, file.first_directory, TAG_ORIENTATION, &field) && field.count == 1)
        store_number(exif->data + field.value, (int)field.size, file.layout.big_endian, UPRIGHT);
    if (!swaps_axes)
        return;
    swap_fields(exif, &file, file.first_directory, TAG_X_RESOLUTION, TAG_Y_RESOLUTION);
    swap_fields(exif, &file, ifd_offset(&file, file.first_directory, TAG_EXIF_DIRECTORY),
                TAG_PIXEL_WIDTH, TAG_PIXEL_HEIGHT);
}

void exif_remove_thumbnail(blob *exif) {
    ifd_file file = open_exif(exif);
    uint64_t link = ifd_link(&file, file.first_directory);
    if (!link)
        return;
    uint64_t directory = load_number(exif->data + link, LINK_BYTES, file.layout.big_endian);
    uint64_t offset = ifd_offset(&file, directory, TAG_THUMBNAIL_OFFSET);
    uint64_t size = ifd_offset(&file, directory, TAG_THUMBNAIL_SIZE);
    memset(exif->data + link, 0, LINK_BYTES);
    if (offset > link && offset + size <= exif->size)
        memset(exif->data + offset, 0, size);
}
