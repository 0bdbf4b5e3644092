#include "core/array.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "os/memory.h"

#define COPY_PIECE_BYTES (256 * KIB)

array array_swap(array view, int axis, int other) {
    array swapped = view;
    swapped.size[axis] = view.size[other];
    swapped.size[other] = view.size[axis];
    swapped.strides[axis] = view.strides[other];
    swapped.strides[other] = view.strides[axis];
    return swapped;
}

bool array_has_packed_rows(const array *view) {
    int size = type_size(view->type);
    return (view->channels == 1 || view->channel_stride == size) &&
           (view->width == 1 || view->pixel_stride == view->channels * size);
}

bool array_is_planar(const array *view) {
    return view->channels > 1 && view->pixel_stride == type_size(view->type) &&
           (view->items == 1 || view->item_stride == view->channels * view->channel_stride);
}

array array_planes(const array *view) {
    array planes = *view;
    if (view->channels > 1) {
        planes.items *= view->channels;
        planes.item_stride = view->channel_stride;
        planes.channels = 1;
    }
    planes.channel_stride = type_size(view->type);
    return planes;
}

array array_of_planes(const array *planes, int64_t channels) {
    array view = *planes;
    view.items /= channels;
    view.item_stride *= channels;
    view.channels = channels;
    view.channel_stride = planes->item_stride;
    return view;
}

int64_t array_pack(array *view, int64_t row_alignment) {
    view->channel_stride = type_size(view->type);
    view->pixel_stride = view->channels * view->channel_stride;
    view->stride = round_up(view->width * view->pixel_stride, row_alignment);
    view->page_stride = view->height * view->stride;
    view->item_stride = view->depth * view->page_stride;
    return view->items * view->item_stride;
}

void array_reach(const array *view, int64_t *low, int64_t *high) {
    *low = view->offset;
    *high = view->offset + type_size(view->type);
    for (int axis = 0; axis < AXES; axis++)
        *(view->strides[axis] < 0 ? low : high) += (view->size[axis] - 1) * view->strides[axis];
}

conv_status array_allocate(array *view, conv_error *error) {
    int64_t bytes = array_pack(view, 1);
    view->base = memory_allocate_samples((size_t)bytes);
    view->offset = 0;
    view->resident = false;
    if (!view->base)
        return FAIL(error, CONV_ERROR_MEMORY, "out of memory for %" PRId64 " bytes of pixels",
                    bytes);
    return CONV_OK;
}

static inline void copy_samples(const array *from, const char *source, const array *to,
                                char *target, size_t size) {
    for (int64_t c = 0; c < from->channels; c++)
        for (int64_t x = 0; x < from->width; x++)
            memcpy(target + x * to->pixel_stride + c * to->channel_stride,
                   source + x * from->pixel_stride + c * from->channel_stride, size);
}

static void copy_row(const array *from, const char *source, const array *to, char *target) {
    if (array_has_packed_rows(from) && array_has_packed_rows(to))
        memcpy(target, source, (size_t)array_row_bytes(from));
    else if (type_size(from->type) == 1)
        copy_samples(from, source, to, target, 1);
    else if (type_size(from->type) == 2)
        copy_samples(from, source, to, target, 2);
    else if (type_size(from->type) == 4)
        copy_samples(from, source, to, target, 4);
    else
        copy_samples(from, source, to, target, 8);
}

typedef struct copy_job {
    const array *from, *to;
    int64_t rows, piece_rows;
} copy_job;

static void copy_piece(void *argument, int index) {
    const copy_job *copy = argument;
    int64_t row = index * copy->piece_rows, end = min64(row + copy->piece_rows, copy->rows);
    while (row < end) {
        int64_t page = row / copy->from->height, depth = copy->from->depth;
        array from = array_page(copy->from, page / depth, page % depth);
        array to = array_page(copy->to, page / depth, page % depth);
        for (int64_t y = row % from.height; y < from.height && row < end; y++, row++)
            copy_row(&from, array_row(&from, y), &to, array_row(&to, y));
    }
}

void array_copy(thread_pool *pool, const array *from, const array *to) {
    copy_job copy = {from, to, .rows = from->height * array_pages(from)};
    copy.piece_rows = max64(divide_up(copy.rows, pool_threads(pool)),
                            divide_up(COPY_PIECE_BYTES, array_row_bytes(from)));
    pool_run(pool, (int)divide_up(copy.rows, copy.piece_rows), copy_piece, &copy);
}

conv_image array_as_image(const array *page) {
    return (conv_image){.data = array_row(page, 0),
                        .width = page->width,
                        .height = page->height,
                        .stride = page->stride,
                        .channels = (int)page->channels,
                        .type = page->type};
}
