/* Image views. Inside the library a view's stride is never 0. */
#ifndef CONV_CORE_IMAGE_H
#define CONV_CORE_IMAGE_H

#include "core/types.h"

static inline int64_t image_row_samples(const conv_image *image) {
    return image->width * image->channels;
}

static inline int64_t image_row_bytes(const conv_image *image) {
    return image_row_samples(image) * type_size(image->type);
}

/* Bytes from the first sample to just past the last. */
static inline int64_t image_extent(const conv_image *image) {
    return (image->height - 1) * image->stride + image_row_bytes(image);
}

static inline void *image_row(const conv_image *image, int64_t y) {
    return (char *)image->data + y * image->stride;
}

/* The view of `count` rows from row `first`. */
static inline conv_image image_rows(const conv_image *image, int64_t first, int64_t count) {
    conv_image rows = *image;
    rows.data = image_row(image, first);
    rows.height = count;
    return rows;
}

/* Checks size, channels, type and alpha against the limits; fails with CONV_ERROR_ARGUMENT. */
conv_status image_check_shape(const conv_image *image, conv_error *error);

/* Sets data and a packed stride for the image's shape. Release with free(image->data). */
conv_status image_allocate(conv_image *image, conv_error *error);

/* Copies host rows between two views of one shape and type. */
void image_copy(const conv_image *from, const conv_image *to);

#endif
