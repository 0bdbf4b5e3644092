/* A block: a box of samples, and the loops over one that keep its runs as long as they can be. */
#ifndef CONV_CPU_BLOCK_H
#define CONV_CPU_BLOCK_H

#include "core/array.h"

/* The filter's axes, and then the items. */
enum { BLOCK_AXES = FILTER_AXES + 1 };

typedef struct block {
    char *first;
    int64_t size[BLOCK_AXES];    /* in pixels along x */
    int64_t strides[BLOCK_AXES]; /* in bytes; a row's pixels follow one another */
} block;

static inline int64_t block_volume(const int64_t size[BLOCK_AXES]) {
    return size[0] * size[1] * size[2] * size[3];
}

static inline block block_of_array(const array *view) {
    return (block){array_row(view, 0),
                   {view->width, view->height, view->depth, view->items},
                   {view->channels * type_size(view->type), view->stride, view->page_stride,
                    view->item_stride}};
}

static inline block block_packed(void *first, const int64_t size[BLOCK_AXES], int64_t pixel_bytes) {
    block made = {first, .strides = {pixel_bytes}};
    for (int axis = 0; axis < BLOCK_AXES; axis++) {
        made.size[axis] = size[axis];
        if (axis > 0)
            made.strides[axis] = made.strides[axis - 1] * size[axis - 1];
    }
    return made;
}

static inline void block_narrow(block *view, int axis, int64_t first, int64_t count) {
    view->first += first * view->strides[axis];
    view->size[axis] = count;
}

/* Equally spaced runs of samples, in two arrays. */
typedef struct runs {
    const char *from;
    char *to;
    int64_t from_stride, to_stride;
    int64_t count, samples;
} runs;

static inline runs runs_after(runs all, int64_t count) {
    all.from += count * all.from_stride;
    all.to += count * all.to_stride;
    all.count -= count;
    return all;
}

/* Goes through `to` and the samples at the same places in `from`. */
typedef struct block_walk {
    runs current;
    struct walk_level {
        int64_t count, from_stride, to_stride;
    } levels[BLOCK_AXES]; /* a run's pixels, the runs, and two loops round those */
    int64_t turns[2];
} block_walk;

/* Rows that follow one another in both blocks become one run, if `joins_rows`. */
static inline block_walk walk_begin(const block *from, const block *to, int channels,
                                    bool joins_rows) {
    block_walk walk = {.levels = {{to->size[0], from->strides[0], to->strides[0]},
                                  {.count = 1},
                                  {.count = 1},
                                  {.count = 1}}};
    struct walk_level *last = walk.levels;
    for (int axis = 1; axis < BLOCK_AXES; axis++) {
        const struct walk_level next = {to->size[axis], from->strides[axis], to->strides[axis]};
        if ((joins_rows || last > walk.levels) &&
            next.from_stride == last->count * last->from_stride &&
            next.to_stride == last->count * last->to_stride)
            last->count *= next.count;
        else if (next.count > 1)
            *++last = next;
    }
    walk.current = (runs){from->first,
                          to->first,
                          walk.levels[1].from_stride,
                          walk.levels[1].to_stride,
                          walk.levels[1].count,
                          walk.levels[0].count * channels};
    return walk;
}

/* Returns whether there were more. */
static inline bool walk_on(block_walk *walk) {
    for (int k = 0; k < 2; k++) {
        const struct walk_level *level = &walk->levels[2 + k];
        const bool goes_on = ++walk->turns[k] < level->count;
        const int64_t steps = goes_on ? 1 : 1 - level->count;
        walk->current.from += steps * level->from_stride;
        walk->current.to += steps * level->to_stride;
        if (goes_on)
            return true;
        walk->turns[k] = 0;
    }
    return false;
}

#endif
