#include "cpu/taps.h"

#include <assert.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/numbers.h"
#include "cpu/costs.h"
#include "cpu/device.h"

/* As LONGEST_RUN: so many roundings of a float64 use under half of its bound. */
enum { LONGEST_PRECISE_RUN = 4096 };

/* `second` is the other weight of a pair. */
static void append_tap(tap_list *list, double first, double second) {
    int64_t index = list->tap_count++;
    if (!list->taps)
        return;
    if (list->form == TAP_WORDS)
        for (int k = 0; k < 2; k++)
            ((int16_t *)list->taps)[2 * index + k] =
                (int16_t)rint((k ? second : first) / list->unit);
    else if (list->form == TAP_BYTES)
        for (int k = 0; k < 4; k++)
            ((int8_t *)list->taps)[4 * index + k] =
                (int8_t)rint((k % 2 ? second : first) / list->unit);
    else if (list->simd->real_size == sizeof(double))
        ((double *)list->taps)[index] = first;
    else
        ((float *)list->taps)[index] = (float)first;
}

static void close_block(tap_list *list, tap_ending ending) {
    list->last.ending = ending;
    if (list->blocks)
        list->blocks[list->block_count] = list->last;
    list->block_count++;
    list->fmas += costs_of(list->simd)->tap_block_fmas;
    list->last = (tap_block){0};
}

void taps_end(tap_list *list, tap_ending ending) {
    close_block(list, ending);
    list->summed = 0;
    list->sum_count++;
    list->term_count += ending == TERM_ENDS;
}

/* Makes way for a column's taps, in the last block if it continues that. */
static void begin_column(tap_list *list, int left, int top, int rows) {
    tap_block *last = &list->last;
    assert(rows <= list->simd->tallest_column);
    int added = rows > 0 ? rows : 1;
    if ((list->form == TAP_REAL || list->form == TAP_MATRIX) &&
        list->summed + added > list->longest_sum)
        taps_end(list, SUM_ENDS);
    bool continues = rows > 0
                         ? last->top == top && last->left + last->columns * list->spacing == left
                         : last->top + last->columns == top;
    if (last->columns > 0 && !(continues && last->rows == rows))
        close_block(list, SUM_GOES_ON);
    if (last->columns == 0)
        *last = (tap_block){.left = left, .top = top, .rows = rows, .first_tap = list->tap_count};
    list->call_count += rows > 0 || last->columns % MATRIX_ROWS_PER_CALL == 0;
    last->columns++;
    list->summed += added;
    /* A short column waits for its loads, which may straddle two cache lines if it is shifted. */
    double loads = rows > 0 ? (rows + TILE_ROWS - 1.0) / TILE_ROWS : 0;
    /* A tap of bytes is two instructions on twice the samples, and so costs what a real's does. */
    const level_costs *costs = costs_of(list->simd);
    list->fmas += fmax(added * (list->form == TAP_WORDS ? costs->word_fmas : 1),
                       loads * (left % list->simd->lanes ? costs->load_fmas : 1));
}

static double weight_at(const patch *patch, int x, int y) {
    if (x >= patch->width)
        return 0;
    return patch->gain *
           stencil_weight(patch->weights, patch->first + (int64_t)y * patch->width + x);
}

/* Adds the runs of taps in one column of rows `top` to `end`. A tap covers `span` pixels. */
static void add_runs(tap_list *list, const patch *patch, int x, int span, int top, int end) {
    for (int y = top; y < end; y++) {
        int first = y;
        while (y < end && (weight_at(patch, x, y) != 0 || weight_at(patch, x + span - 1, y) != 0))
            y++;
        if (y > first)
            begin_column(list, (patch->left + x) * list->problem->channels, patch->top + first,
                         y - first);
        for (int k = first; k < y; k++)
            append_tap(list, weight_at(patch, x, k), span == 2 ? weight_at(patch, x + 1, k) : 0);
    }
}

/* A tall patch is cut into even parts of the heights that the level has code for. */
void taps_add(tap_list *list, patch patch) {
    int channels = list->problem->channels;
    int span = list->form == TAP_WORDS || (list->form == TAP_BYTES && channels == 1) ? 2 : 1;
    int64_t parts = divide_up(patch.height, list->simd->tallest_column);
    list->spacing = span * channels;
    for (int64_t k = 0; k < parts; k++)
        for (int x = 0; x < patch.width; x += span)
            add_runs(list, &patch, x, span, (int)(patch.height * k / parts),
                     (int)(patch.height * (k + 1) / parts));
}

void taps_add_row(tap_list *list, int top, const double weights[TILE_ROWS]) {
    int zeros = 0;
    for (int row = 0; row < TILE_ROWS; row++)
        zeros += weights[row] == 0;
    if (zeros == TILE_ROWS)
        return;
    list->form = TAP_MATRIX;
    begin_column(list, 0, top, zeros ? MATRIX_WITH_ZEROS : FULL_MATRIX);
    for (int row = 0; row < TILE_ROWS; row++)
        append_tap(list, weights[row], 0);
}

static tap_list write_list(tap_source from, int64_t index, tap_block *blocks, void *taps) {
    tap_list list = {.simd = level_for(from.device, from.problem),
                     .problem = from.problem,
                     .longest_sum =
                         from.problem->in_type == CONV_F64 ? LONGEST_PRECISE_RUN : LONGEST_RUN,
                     .unit = 1,
                     .blocks = blocks,
                     .taps = taps};
    from.write(&list, index, from.argument);
    return list;
}

tap_list taps_count(tap_source from, int64_t index) {
    return write_list(from, index, NULL, NULL);
}

/* An entry without blocks ends the array. */
conv_status taps_prepare(tap_source from, int64_t count, void **lists, conv_error *error) {
    tap_list *created = calloc((size_t)count + 1, sizeof *created);
    if (!created)
        return OUT_OF_MEMORY(error);
    for (int64_t index = 0; index < count; index++) {
        tap_list counted = taps_count(from, index);
        size_t room = (size_t)counted.block_count + 1;
        tap_block *blocks =
            malloc(room * sizeof *blocks + (size_t)counted.tap_count * counted.simd->real_size);
        if (!blocks) {
            taps_release(NULL, created);
            return OUT_OF_MEMORY(error);
        }
        created[index] = write_list(from, index, blocks, blocks + room);
        assert(created[index].tap_count == counted.tap_count &&
               created[index].block_count == counted.block_count);
    }
    *lists = created;
    return CONV_OK;
}

void taps_release(device *device, void *lists) {
    (void)device;
    for (tap_list *list = lists; list->blocks; list++)
        free(list->blocks);
    free(lists);
}
