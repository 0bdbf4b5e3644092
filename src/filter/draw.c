/* Handing a filter's weights to the caller. */
#include <stdatomic.h>
#include <stdlib.h>

#include "base/error.h"
#include "filter/terms.h"

/* `channel` is a magnitude's term. The rows of all pages and members are counted through. */
static double weight_at(const conv_filter *filter, int channel, int x, int64_t row) {
    const int height = filter->size[AXIS_Y];
    if (filter->weights)
        return filter->weights[row * filter->size[AXIS_X] + x];
    return terms_weight(filter->terms + channel, filter->magnitude ? 1 : filter->term_count, x,
                        (int)(row % height), (int)(row / height));
}

conv_status conv_filter_draw(const conv_filter *filter, conv_array *weights, conv_error *error) {
    if (!filter || !weights)
        return FAIL(error, CONV_ERROR_ARGUMENT, "conv_filter_draw: an argument is NULL");
    if (filter->formula)
        return FAIL(error, CONV_ERROR_ARGUMENT, "that filter is a formula, and has no weights");
    if (weights->size < sizeof *weights)
        return FAIL(error, CONV_ERROR_ARGUMENT, "set the array's size to sizeof(conv_array)");
    *weights = (conv_array){.size = weights->size,
                            .data = weights->data,
                            .type = CONV_F64,
                            .items = filter->members,
                            .depth = filter->size[AXIS_Z],
                            .height = filter->size[AXIS_Y],
                            .width = filter->size[AXIS_X],
                            .channels = filter->magnitude ? filter->term_count : 1};
    double *out = weights->data;
    for (int64_t y = 0; out && y < weights->items * weights->depth * weights->height; y++)
        for (int x = 0; x < weights->width; x++)
            for (int channel = 0; channel < weights->channels; channel++)
                *out++ = weight_at(filter, channel, x, y);
    return CONV_OK;
}

static float *draw_first_page(const conv_filter *filter) {
    int width = filter->size[AXIS_X], height = filter->size[AXIS_Y];
    float *page = malloc((size_t)width * (size_t)height * sizeof *page);
    for (int y = 0; page && y < height; y++)
        for (int x = 0; x < width; x++)
            page[y * width + x] = (float)weight_at(filter, 0, x, y);
    return page;
}

const float *conv_filter_weights(const conv_filter *filter, int *width, int *height) {
    if (width)
        *width = filter->size[AXIS_X];
    if (height)
        *height = filter->size[AXIS_Y];
    _Atomic(float *) *kept = &((conv_filter *)filter)->first_page;
    float *earlier = atomic_load(kept);
    if (earlier)
        return earlier;
    float *page = draw_first_page(filter);
    if (atomic_compare_exchange_strong(kept, &earlier, page))
        return page;
    free(page);
    return earlier;
}
