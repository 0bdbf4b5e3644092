/* Parts of arrays: where they lie, and their samples. */
#ifndef CONV_CORE_BOX_H
#define CONV_CORE_BOX_H

#include "core/array.h"

typedef struct span {
    int64_t first, count;
} span;

typedef struct box {
    span along[AXES];
} box;

#define FIRST_SAMPLE ((const box){{{0, 1}, {0, 1}, {0, 1}, {0, 1}, {0, 1}}})

/* The samples in a box of a whole array. Under a wrapping border, places outside the whole stand
 * for those at its other end. */
typedef struct window {
    array samples;
    int64_t first[AXES];
} window;

static inline int64_t span_end(span places) {
    return places.first + places.count;
}

/* The shortest that holds both. */
static inline span span_hull(span a, span b) {
    const int64_t first = a.first < b.first ? a.first : b.first;
    return (span){first, (span_end(a) > span_end(b) ? span_end(a) : span_end(b)) - first};
}

/* One that starts at 0. */
box box_of_size(const int64_t size[AXES]);
int64_t box_samples(const box *part);

box box_of(const window *part);

/* The reverse, with that array's memory and strides. */
window window_over(const array *like, const box *part);

/* The part of a window in a box. Along an axis where the box reaches outside it, all of it. */
window window_crop(const window *whole, const box *part);

/* Axis k of the result is axis order[k] of the window. */
window window_permute(const window *part, const int order[FILTER_AXES]);

typedef conv_status window_copy_fn(void *user, const window *from, const array *to,
                                   conv_error *error);

/* Fills `to` from `from`, where places past one end stand for those at the other, by calling `copy`
 * on parts that are whole in both. */
conv_status window_gather(const window *from, const window *to, window_copy_fn *copy, void *user,
                          conv_error *error);

#endif
