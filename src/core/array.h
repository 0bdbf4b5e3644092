/* The view of samples that the engine and the back ends work on. */
#ifndef CONV_CORE_ARRAY_H
#define CONV_CORE_ARRAY_H

#include "base/axes.h"
#include "base/pool.h"
#include "core/types.h"

typedef struct array {
    void *base;     /* host memory; if `resident`, the device's buffer, which only it can read */
    int64_t offset; /* bytes from `base` to the first sample */
    bool resident;
    conv_type type;
    union {
        int64_t size[AXES];
        struct {
            int64_t width, height, depth, channels, items;
        };
    };
    union {
        int64_t strides[AXES]; /* bytes, of either sign, or 0 */
        struct {
            int64_t pixel_stride, stride, page_stride, channel_stride, item_stride;
        };
    };
} array;

static inline int64_t array_row_samples(const array *view) {
    return view->width * view->channels;
}

static inline int64_t array_row_bytes(const array *view) {
    return array_row_samples(view) * type_size(view->type);
}

static inline int64_t array_pages(const array *view) {
    return view->depth * view->items;
}

static inline int64_t array_samples(const array *view) {
    return array_row_samples(view) * view->height * array_pages(view);
}

static inline int64_t array_bytes(const array *view) {
    return array_samples(view) * type_size(view->type);
}

/* Row `y` of the first page of a host array. */
static inline char *array_row(const array *view, int64_t y) {
    return (char *)view->base + (view->offset + y * view->stride);
}

/* Narrows the view to `count` places along an axis, from `first`. */
static inline void array_narrow(array *view, int axis, int64_t first, int64_t count) {
    view->offset += first * view->strides[axis];
    view->size[axis] = count;
}

static inline array array_slice(array view, int axis, int64_t first, int64_t count) {
    array_narrow(&view, axis, first, count);
    return view;
}

static inline array array_page(const array *view, int64_t item, int64_t z) {
    return array_slice(array_slice(*view, AXIS_ITEM, item, 1), AXIS_Z, z, 1);
}

array array_swap(array view, int axis, int other);

/* Whether each row's samples follow one another, channels first. */
bool array_has_packed_rows(const array *view);

/* Whether each channel's rows are packed, and its pages could be items. */
bool array_is_planar(const array *view);

/* A planar array with its channels as items, and the reverse. */
array array_planes(const array *view);
array array_of_planes(const array *planes, int64_t channels);

/* Sets the strides for packed rows that each start on a multiple of `row_alignment` bytes, and
 * returns the bytes that the whole then takes. */
int64_t array_pack(array *view, int64_t row_alignment);

/* The offsets from `base` of the lowest byte, and of the one after the highest. */
void array_reach(const array *view, int64_t *low, int64_t *high);

/* Packs the array in new host memory. Release with free(view->base). */
conv_status array_allocate(array *view, conv_error *error);

/* Copies between host arrays of one size and type. `pool` may be NULL. */
void array_copy(thread_pool *pool, const array *from, const array *to);

/* Of one page in host memory, with packed rows. */
conv_image array_as_image(const array *page);

#endif
