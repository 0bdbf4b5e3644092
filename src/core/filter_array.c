/* conv_filter_from_array(), which is here because filters know nothing of sample types. */
#include "base/error.h"
#include "core/array.h"
#include "filter/filter.h"

static conv_status view_weights(const conv_array *weights, array *view, conv_error *error) {
    if (weights->size < sizeof *weights)
        return FAIL(error, CONV_ERROR_ARGUMENT, "set the array's size to sizeof(conv_array)");
    if (!weights->data || weights->memory != CONV_MEMORY_HOST)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a filter's weights must be in host memory");
    if ((unsigned)weights->type >= TYPE_COUNT)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown sample type %d", (int)weights->type);
    if (weights->channels != 1)
        return FAIL(error, CONV_ERROR_ARGUMENT, "a filter's weights must have one channel");
    TRY(filter_check_size(weights->width, weights->height, weights->depth, error));
    TRY(filter_check_count(weights->width * weights->height * weights->depth, weights->items,
                           error));
    *view = (array){.base = weights->data,
                    .type = weights->type,
                    .size = {weights->width, weights->height, weights->depth, 1, weights->items},
                    .strides = {weights->pixel_stride, weights->row_stride, weights->page_stride,
                                weights->channel_stride, weights->item_stride}};
    int64_t all_strides = 0;
    for (int axis = 0; axis < AXES; axis++)
        all_strides |= view->strides[axis];
    if (((uintptr_t)view->base | (uintptr_t)all_strides) % (uintptr_t)type_size(view->type))
        return FAIL(error, CONV_ERROR_ARGUMENT, "a filter's weights must be aligned to their type");
    if (all_strides == 0)
        array_pack(view, 1);
    return CONV_OK;
}

conv_status conv_filter_from_array(const conv_array *weights, conv_filter **filter,
                                   conv_error *error) {
    if (!weights || !filter)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_from_array: an argument is NULL");
    *filter = NULL;
    array view;
    TRY(view_weights(weights, &view, error));
    TRY(filter_allocate(view.width, view.height, view.depth, view.items, filter, error));
    double *next = (*filter)->weights;
    for (int64_t index = 0; index < array_pages(&view); index++) {
        array page = array_page(&view, index / view.depth, index % view.depth);
        for (int64_t y = 0; y < view.height; y++)
            for (int64_t x = 0; x < view.width; x++)
                *next++ = sample_load(array_row(&page, y) + x * view.pixel_stride, view.type, 0);
    }
    return filter_discard(filter, filter_check_finite(*filter, error));
}
