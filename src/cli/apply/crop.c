#include "cli/apply/crop.h"

#include <stdlib.h>

#include "base/numbers.h"
#include "core/image.h"

static void gather(const conv_image *from, const sample_grid *grid, const conv_image *to) {
    size_t pixel_bytes = (size_t)from->channels * (size_t)type_size(from->type);
    for (int64_t x = 0; x < to->width; x++) {
        int64_t in_x = grid->origin[AXIS_X] + x * grid->step[AXIS_X];
        if (in_x >= 0 && in_x < from->width)
            memcpy((char *)to->data + (size_t)x * pixel_bytes,
                   (char *)from->data + (size_t)in_x * pixel_bytes, pixel_bytes);
    }
}

static conv_status copy_rows(const volume *work, const sample_grid *grid, const conv_image *from,
                             const conv_image *to, conv_error *error) {
    const conv_array *in = &work->in, *out = &work->out;
    for (int64_t page = 0; page < out->depth * out->items; page++)
        for (int64_t y = 0; y < out->height; y++) {
            int64_t item = page % out->items, z = page / out->items;
            int64_t in_y = grid->origin[AXIS_Y] + y * grid->step[AXIS_Y];
            int64_t in_z = grid->origin[AXIS_Z] + z * grid->step[AXIS_Z];
            memset(to->data, 0, (size_t)image_row_bytes(to));
            if (in_y >= 0 && in_y < in->height && in_z >= 0 && in_z < in->depth) {
                TRY(work->read(work->user, item, in_z, in_y, from, error));
                gather(from, grid, to);
            }
            TRY(work->write(work->user, item, z, y, to, error));
        }
    return CONV_OK;
}

conv_status crop_run(const volume *work, const sample_grid *grid, conv_error *error) {
    const conv_array *in = &work->in;
    conv_image from = {
        .width = in->width, .height = 1, .channels = (int)in->channels, .type = in->type};
    conv_image to = from;
    to.width = work->out.width;
    conv_status status = image_allocate(&from, error);
    if (status == CONV_OK)
        status = image_allocate(&to, error);
    if (status == CONV_OK)
        status = copy_rows(work, grid, &from, &to, error);
    free(from.data);
    free(to.data);
    return status;
}
