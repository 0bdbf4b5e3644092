/* Owned bytes. A 0 follows them, so that they can be read as text. */
#ifndef CONV_IO_METADATA_BLOB_H
#define CONV_IO_METADATA_BLOB_H

#include "conv.h"

typedef struct blob {
    uint8_t *data;
    size_t size;
} blob;

/* Replaces the `removed` bytes at `offset` with a copy of `data`, or with zeros when it is NULL. */
conv_status blob_splice(blob *bytes, size_t offset, size_t removed, const void *data, size_t size,
                        conv_error *error);

static inline conv_status blob_set(blob *bytes, const void *data, size_t size, conv_error *error) {
    return blob_splice(bytes, 0, bytes->size, data, size, error);
}

static inline conv_status blob_append(blob *bytes, const void *data, size_t size,
                                      conv_error *error) {
    return blob_splice(bytes, bytes->size, 0, data, size, error);
}

void blob_remove(blob *bytes, size_t offset, size_t size);
void blob_release(blob *bytes);

static inline const char *blob_text(const blob *bytes) {
    return bytes->data ? (const char *)bytes->data : "";
}

static inline bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

#endif
