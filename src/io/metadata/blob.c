#include "io/metadata/blob.h"

#include <stdlib.h>

#include "base/error.h"

conv_status blob_splice(blob *bytes, size_t offset, size_t removed, const void *data, size_t size,
                        conv_error *error) {
    size_t total = bytes->size - removed + size;
    if (size > removed || !bytes->data) {
        uint8_t *larger = realloc(bytes->data, total + 1);
        if (!larger)
            return OUT_OF_MEMORY(error);
        bytes->data = larger;
    }
    uint8_t *place = bytes->data + offset;
    memmove(place + size, place + removed, bytes->size - offset - removed);
    if (data)
        memcpy(place, data, size);
    else
        memset(place, 0, size);
    bytes->data[total] = 0;
    bytes->size = total;
    return CONV_OK;
}

void blob_remove(blob *bytes, size_t offset, size_t size) {
    blob_splice(bytes, offset, size, NULL, 0, NULL);
}

void blob_release(blob *bytes) {
    free(bytes->data);
    *bytes = (blob){0};
}
