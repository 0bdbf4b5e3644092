#include "io/metadata/iptc.h"

#include "base/error.h"
#include "base/numbers.h"
#include "io/file/bytes.h"

/* A resource is "8BIM", a number, a counted name, a size and the data. The name and the data are
 * padded to an even length. */
enum { RESOURCE_NUMBER = 4, RESOURCE_NAME = 6, BARE_RESOURCE_BYTES = 12, IPTC_RESOURCE = 0x404 };

/* Two thumbnails, and second copies of the profile, EXIF and XMP, which would not be updated. */
static bool goes_stale(uint64_t resource) {
    return resource == 0x409 || resource == 0x40c || resource == 0x40f ||
           (resource >= 0x422 && resource <= 0x424);
}

static conv_status sort_resources(const blob *resources, image_metadata *metadata, blob *others,
                                  conv_error *error) {
    int64_t total = (int64_t)resources->size;
    for (int64_t at = 0, end; at + BARE_RESOURCE_BYTES <= total; at = end) {
        const uint8_t *start = resources->data + at;
        int64_t data = at + RESOURCE_NAME + round_up(1 + start[RESOURCE_NAME], 2) + 4;
        if (memcmp(start, "8BIM", 4) != 0 || data > total)
            break;
        int64_t size = (int64_t)load_number(resources->data + data - 4, 4, true);
        if (data + size > total)
            break;
        end = data + round_up(size, 2); /* the last one's padding may be the blob's own 0 */
        uint64_t number = load_number(start + RESOURCE_NUMBER, 2, true);
        if (number == IPTC_RESOURCE && !metadata_find(metadata, BLOCK_IPTC, 0))
            TRY(metadata_add(metadata, (metadata_block){.kind = BLOCK_IPTC}, resources->data + data,
                             size, error));
        else if (number != IPTC_RESOURCE && !goes_stale(number))
            TRY(blob_append(others, start, (size_t)(end - at), error));
    }
    return CONV_OK;
}

conv_status iptc_read_resources(const blob *resources, image_metadata *metadata,
                                conv_error *error) {
    blob others = {0};
    conv_status status = sort_resources(resources, metadata, &others, error);
    return metadata_adopt(metadata, (metadata_block){.kind = BLOCK_PHOTOSHOP}, &others, status,
                          error);
}

conv_status iptc_write_resources(const image_metadata *metadata, blob *resources,
                                 conv_error *error) {
    const blob *records = metadata_bytes(metadata, BLOCK_IPTC);
    const blob *others = metadata_bytes(metadata, BLOCK_PHOTOSHOP);
    if (records->size) {
        uint8_t header[BARE_RESOURCE_BYTES] = "8BIM";
        store_number(header + RESOURCE_NUMBER, 2, true, IPTC_RESOURCE);
        store_number(header + sizeof header - 4, 4, true, records->size);
        TRY(blob_append(resources, header, sizeof header, error));
        TRY(blob_append(resources, records->data, records->size + records->size % 2, error));
    }
    return blob_append(resources, others->data, others->size, error);
}

/* A record is a mark, two numbers and a size. A size with its top bit set counts the bytes of the
 * real one. */
enum { RECORD_MARK = 0x1c, RECORD_HEADER_BYTES = 5, LONG_SIZE = 0x8000 };
enum { FIRST_PREVIEW_RECORD = 2 << 8 | 200, LAST_PREVIEW_RECORD = 2 << 8 | 202 };

void iptc_remove_preview(blob *records) {
    size_t kept = 0, at = 0;
    while (at + RECORD_HEADER_BYTES <= records->size && records->data[at] == RECORD_MARK) {
        const uint8_t *record = records->data + at;
        uint64_t number = load_number(record + 1, 2, true), size = load_number(record + 3, 2, true);
        size_t room = records->size - at - RECORD_HEADER_BYTES, digits = size - LONG_SIZE;
        if (size >= LONG_SIZE && digits <= 4 && digits <= room)
            size = digits + load_number(record + RECORD_HEADER_BYTES, (int)digits, true);
        size = RECORD_HEADER_BYTES + (size < room ? size : room);
        if (number < FIRST_PREVIEW_RECORD || number > LAST_PREVIEW_RECORD) {
            memmove(records->data + kept, record, size);
            kept += size;
        }
        at += size;
    }
    blob_remove(records, kept, at - kept);
}
