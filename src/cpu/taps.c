#include "cpu/taps.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/level.h"

/* A short column waits for its loads. One input row's, in multiply-adds for each output row: */
#define LOAD_STEPS 0.6

/* Finds a filter's taps as blocks of one column, left to right. */
typedef struct scan {
    const stencil *filter;
    int span;    /* pixels under one tap */
    int longest; /* rows in a block */
    tap_block found;
} scan;

static float weight_at(const stencil *filter, int x, int y) {
    return x < filter->width ? filter->weights[y * filter->width + x] : 0;
}

static bool has_tap(const scan *search, int column, int row) {
    int x = column * search->span;
    return weight_at(search->filter, x, row) != 0 ||
           weight_at(search->filter, x + search->span - 1, row) != 0;
}

static bool find_next(scan *search) {
    int height = search->filter->height, top = search->found.top + search->found.rows;
    for (int left = search->found.left; left * search->span < search->filter->width; left++) {
        while (top < height && !has_tap(search, left, top))
            top++;
        int rows = 0;
        while (top + rows < height && rows < search->longest && has_tap(search, left, top + rows))
            rows++;
        if (rows > 0) {
            search->found = (tap_block){.left = left, .top = top, .columns = 1, .rows = rows};
            return true;
        }
        top = 0;
    }
    return false;
}

static void append_column(tap_list *list, tap_block column) {
    tap_block *last = &list->blocks[max64(list->count - 1, 0)];
    if (list->count > 0 && !last->ends_sum && last->top == column.top &&
        last->rows == column.rows && last->left + last->columns == column.left)
        last->columns++;
    else
        list->blocks[list->count++] = column;
}

static tap tap_at(const scan *search, int column, int row, float unit) {
    if (search->span == 1)
        return (tap){.weight = weight_at(search->filter, column, row)};
    tap made;
    for (int k = 0; k < 2; k++)
        made.pair[k] = (int16_t)rint((double)weight_at(search->filter, 2 * column + k, row) / unit);
    return made;
}

static conv_status collect(scan search, int channels, float unit, tap_list *list,
                           conv_error *error) {
    size_t columns = 0, taps = 0;
    for (scan census = search; find_next(&census); columns++)
        taps += (size_t)census.found.rows;
    *list = (tap_list){.blocks = calloc(columns + 1, sizeof(tap_block)),
                       .taps = calloc(taps + 1, sizeof(tap)),
                       .spacing = search.span * channels,
                       .unit = unit};
    if (!list->blocks || !list->taps)
        return OUT_OF_MEMORY(error);

    tap *next = list->taps;
    for (int summed = 0; find_next(&search); summed += search.found.rows) {
        tap_block column = search.found;
        if (column.rows > search.longest - summed) {
            list->blocks[list->count - 1].ends_sum = list->has_several_sums = true;
            summed = 0;
        }
        for (int row = column.top; row < column.top + column.rows; row++)
            *next++ = tap_at(&search, column.left, row, unit);
        append_column(list, column);
    }
    return CONV_OK;
}

conv_status taps_of_floats(const stencil *filter, int channels, int longest_sum, tap_list *list,
                           conv_error *error) {
    scan search = {.filter = filter, .span = 1, .longest = longest_sum};
    return collect(search, channels, 1, list, error);
}

conv_status taps_of_pairs(const stencil *filter, int channels, float unit, tap_list *list,
                          conv_error *error) {
    scan search = {.filter = filter, .span = 2, .longest = INT_MAX};
    return collect(search, channels, unit, list, error);
}

void taps_release(tap_list *list) {
    free(list->blocks);
    free(list->taps);
}

double taps_steps(const stencil *filter, int span) {
    double steps = 0;
    for (scan search = {.filter = filter, .span = span, .longest = INT_MAX}; find_next(&search);)
        steps += fmax(search.found.rows, LOAD_STEPS * (search.found.rows + TILE_ROWS - 1));
    return steps;
}
