#include "cli/apply/crop.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"

/* The two rows overlap in one buffer, whose other bytes stay 0. */
static conv_status copy_rows(const volume *work, const int64_t origin[3], const conv_image *from,
                             const conv_image *to, conv_error *error) {
    const conv_array *in = &work->in, *out = &work->out;
    for (int64_t page = 0; page < out->depth * out->items; page++)
        for (int64_t y = 0; y < out->height; y++) {
            int64_t item = page % out->items, z = page / out->items;
            int64_t in_y = y + origin[AXIS_Y], in_z = z + origin[AXIS_Z];
            if (in_y >= 0 && in_y < in->height && in_z >= 0 && in_z < in->depth)
                TRY(work->read(work->user, item, in_z, in_y, from, error));
            else
                memset(from->data, 0, (size_t)from->stride);
            TRY(work->write(work->user, item, z, y, to, error));
        }
    return CONV_OK;
}

conv_status crop_run(const volume *work, const int64_t origin[3], conv_error *error) {
    const conv_array *in = &work->in;
    int64_t pixel_bytes = in->channels * type_size(in->type);
    int64_t first = min64(origin[AXIS_X], 0);
    int64_t end = max64(origin[AXIS_X] + work->out.width, in->width);
    char *buffer = calloc((size_t)(end - first), (size_t)pixel_bytes);
    if (!buffer)
        return OUT_OF_MEMORY(error);
    conv_image from = {.data = buffer - first * pixel_bytes,
                       .width = in->width,
                       .height = 1,
                       .stride = in->width * pixel_bytes,
                       .channels = (int)in->channels,
                       .type = in->type};
    conv_image to = from;
    to.data = buffer + (origin[AXIS_X] - first) * pixel_bytes;
    to.width = work->out.width;
    to.stride = to.width * pixel_bytes;
    conv_status status = copy_rows(work, origin, &from, &to, error);
    free(buffer);
    return status;
}
