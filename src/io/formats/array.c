#include "io/formats/array.h"

#include <inttypes.h>

#include "core/image.h"

/* Keeps every count of bytes far from overflow. */
#define MOST_ARRAY_SAMPLES (INT64_C(1) << 56)

static int64_t product_from(const array_axes *axes, int first) {
    int64_t product = 1;
    for (int i = first; i < axes->count; i++)
        product *= axes->leading[i];
    return product;
}

int array_default_z(const array_axes *axes) {
    int z = axes->count - 1;
    while (z >= 0 && axes->leading[z] == 1)
        z--;
    return z;
}

conv_status array_set_pages(decoder *in, const array_axes *axes, conv_error *error) {
    int64_t samples = image_row_samples(&in->page.shape) * in->page.shape.height;
    for (int i = 0; i < axes->count; i++) {
        if (axes->leading[i] < 1)
            return BAD_FILE(error, "the array is empty: an axis has length 0");
        if (axes->leading[i] > MOST_ARRAY_SAMPLES / samples)
            return BAD_FILE(error, "the array is over the limit of 2^56 samples");
        samples *= axes->leading[i];
    }
    in->contents = (image_contents){.pages = product_from(axes, 0), .samples = samples};
    in->contents.stack = (stack_layout){1, 1, 1, 1};
    if (axes->z >= 0) {
        in->contents.stack.depth = axes->leading[axes->z];
        in->contents.stack.z_step = product_from(axes, axes->z + 1);
    }
    in->random_access = true;
    return metadata_add(&in->page.metadata, (metadata_block){.kind = BLOCK_ARRAY_SHAPE}, axes,
                        sizeof *axes, error);
}

array_axes array_output_axes(const encoder *out, const image_metadata *metadata) {
    const blob *carried = metadata_bytes(metadata, BLOCK_ARRAY_SHAPE);
    stack_layout stack = out->contents.stack;
    array_axes axes = {.z = -1};
    if (carried->size) {
        memcpy(&axes, carried->data, sizeof axes);
        if (axes.z >= 0 && stack.depth > 0) /* a 3-D filter may have changed it */
            axes.leading[axes.z] = stack.depth;
    } else if (stack.depth > 0 && stack.z_step > 0) {
        int64_t extents[] = {out->contents.pages / (stack.depth * stack.z_step), stack.depth,
                             stack.z_step};
        for (int i = 0; i < 3; i++)
            if (extents[i] > 1)
                axes.leading[axes.count++] = extents[i];
    }
    return axes;
}

int array_extents(const array_axes *axes, int64_t pages, const conv_image *shape, bool planar,
                  int64_t extents[MOST_ARRAY_AXES + 4]) {
    int64_t group = product_from(axes, 0);
    bool is_whole = pages % group == 0, has_channels = axes->has_channels || shape->channels > 1;
    int count = 0;
    if (pages != group)
        extents[count++] = is_whole ? pages / group : pages;
    for (int i = 0; is_whole && i < axes->count; i++)
        extents[count++] = axes->leading[i];
    if (planar && shape->channels > 1)
        extents[count++] = shape->channels;
    if (!axes->lacks_rows || shape->height > 1)
        extents[count++] = shape->height;
    extents[count++] = shape->width;
    if (!planar && has_channels)
        extents[count++] = shape->channels;
    return count;
}

conv_status array_check_page(const encoder *out, const conv_image *first, conv_error *error) {
    if (same_shape(&out->shape, first))
        return CONV_OK;
    return BAD_FILE(error,
                    "page %" PRId64 " differs from the first in size or type, so they are not one "
                    "array; write .tif",
                    out->page + 1);
}
