#include "io/codec.h"

#include <inttypes.h>

#include "base/numbers.h"
#include "core/image.h"

conv_status decoder_set_shape(decoder *in, int64_t width, int64_t height, int channels,
                              conv_type type, conv_error *error) {
    in->page.shape = (conv_image){
        .width = width,
        .height = height,
        .channels = channels,
        .type = type,
        .alpha = channels % 2 == 0 ? CONV_ALPHA_STRAIGHT : CONV_ALPHA_NONE,
    };
    return image_check_shape(&in->page.shape, error) == CONV_OK ? CONV_OK : CONV_ERROR_DATA;
}

conv_status decoder_check_memory(const decoder *in, int64_t bytes, const char *what,
                                 conv_error *error) {
    if (bytes <= in->memory)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_MEMORY,
                "%s cannot be streamed, and this one does not fit in the memory allowed; it needs "
                "--memory %" PRId64 "M",
                what, divide_up(bytes, MIB));
}

conv_image rows_bottom_up(const conv_image *rows) {
    conv_image reversed = *rows;
    reversed.data = image_row(rows, rows->height - 1);
    reversed.stride = -rows->stride;
    return reversed;
}
