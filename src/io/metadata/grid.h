/* Where the samples of an output lie in its input. */
#ifndef CONV_IO_METADATA_GRID_H
#define CONV_IO_METADATA_GRID_H

#include <stdbool.h>

#include "base/axes.h"
#include "base/numbers.h"

/* Along each axis, sample i lies over the input's origin + i * step. With a step of 1, there would
 * be `growth` more of them than the input has. */
typedef struct sample_grid {
    int64_t origin[FILTER_AXES], step[FILTER_AXES], growth[FILTER_AXES];
} sample_grid;

#define SAME_GRID ((sample_grid){.step = {1, 1, 1}})

static inline int64_t grid_extent(const sample_grid *grid, int axis, int64_t of_input) {
    return divide_up(of_input + grid->growth[axis], grid->step[axis]);
}

/* Turns a place in the input into one in the output, where the middle of the first sample is called
 * `first`: 0, 0.5 or 1. */
static inline double grid_place(const sample_grid *grid, int axis, double place, double first) {
    return (place - first - (double)grid->origin[axis]) / (double)grid->step[axis] + first;
}

static inline bool grid_is_same(const sample_grid *grid) {
    bool is_same = true;
    for (int axis = 0; axis < FILTER_AXES; axis++)
        is_same &= grid->growth[axis] == 0 && grid->step[axis] == 1;
    return is_same;
}

#endif
