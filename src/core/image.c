#include "core/image.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "os/memory.h"

conv_status image_check_shape(const conv_image *image, conv_error *error) {
    if (image->width < 1 || image->height < 1 || image->width > CONV_MAX_IMAGE_SIDE ||
        image->height > CONV_MAX_IMAGE_SIDE)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the image is %" PRId64 "x%" PRId64 ", but a side must be from 1 to %" PRId64,
                    image->width, image->height, CONV_MAX_IMAGE_SIDE);
    if (image->channels < 1 || image->channels > 4)
        return FAIL(error, CONV_ERROR_ARGUMENT, "the image has %d channels, but 1 to 4 are allowed",
                    image->channels);
    if (image_row_samples(image) * image->height > CONV_MAX_SAMPLES)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "the image is %" PRId64 "x%" PRId64 "x%d, over the limit of 2^36 samples",
                    image->width, image->height, image->channels);
    if ((unsigned)image->type > CONV_F32)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown sample type %d", (int)image->type);
    if ((unsigned)image->alpha > CONV_ALPHA_PREMULTIPLIED)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown kind of alpha %d", (int)image->alpha);
    if (image->alpha != CONV_ALPHA_NONE && image->channels % 2 != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "an image with alpha has 2 or 4 channels, not %d",
                    image->channels);
    return CONV_OK;
}

conv_status image_allocate(conv_image *image, conv_error *error) {
    image->stride = image_row_bytes(image);
    image->memory = CONV_MEMORY_HOST;
    int64_t bytes = image->stride * image->height;
    image->data = memory_allocate_samples((size_t)bytes);
    if (!image->data)
        return FAIL(error, CONV_ERROR_MEMORY, "out of memory for %" PRId64 " bytes of pixels",
                    bytes);
    return CONV_OK;
}

void image_copy(const conv_image *from, const conv_image *to) {
    int64_t row_bytes = image_row_bytes(from);
    if (from->stride == row_bytes && to->stride == row_bytes) {
        memcpy(to->data, from->data, (size_t)(row_bytes * from->height));
        return;
    }
    for (int64_t y = 0; y < from->height; y++)
        memcpy(image_row(to, y), image_row(from, y), (size_t)row_bytes);
}
