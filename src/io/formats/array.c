#include "io/formats/array.h"

#include <inttypes.h>

#include "core/image.h"

/* Keeps every count of bytes far from overflow. */
#define MOST_ARRAY_SAMPLES (INT64_C(1) << 56)

conv_status array_set_pages(decoder *in, const array_axes *axes, conv_error *error) {
    int64_t samples = image_row_samples(&in->page.shape) * in->page.shape.height;
    for (int i = 0; i < axes->count; i++) {
        if (axes->leading[i] < 1)
            return BAD_FILE(error, "the array is empty: an axis has length 0");
        if (axes->leading[i] > MOST_ARRAY_SAMPLES / samples)
            return BAD_FILE(error, "the array is over the limit of 2^56 samples");
        samples *= axes->leading[i];
    }
    in->contents =
        (image_contents){.pages = axes_pages(axes), .samples = samples, .stack = axes_stack(axes)};
    in->random_access = true;
    return metadata_add(&in->page.metadata, (metadata_block){.kind = BLOCK_ARRAY_SHAPE}, axes,
                        sizeof *axes, error);
}

array_axes array_output_axes(const image_metadata *metadata) {
    return metadata_axes(metadata) ? *metadata_axes(metadata) : (array_axes){0};
}

conv_status array_check_page(const encoder *out, const conv_image *first, conv_error *error) {
    if (same_shape(&out->shape, first))
        return CONV_OK;
    return BAD_FILE(error,
                    "page %" PRId64 " differs from the first in size or type, so they are not one "
                    "array; write .tif",
                    out->page + 1);
}
