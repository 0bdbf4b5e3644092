/* Rows of tiles, each summed and then stored as output samples. */
#ifndef CONV_CPU_SIMD_TILE_FILTERS_H
#define CONV_CPU_SIMD_TILE_FILTERS_H

#include "base/numbers.h"
#include "cpu/simd/samples.h"
#include "cpu/simd/tiles.h"

_Static_assert(TILE_SAMPLES % GROUP == 0, "a tile's row is stored in whole groups");

INLINE char *target_at(const target *to, conv_type type, int row, int64_t x) {
    return to->out + row * to->out_stride + x * type_size(type);
}

/* Takes part of a tile, by way of memory. Returns the clamped samples. */
INLINE int64_t store_tile_by_rows(const target *to, int64_t x, tile sums) {
    reals spilled[TILE_ROWS][TILE_VECTORS];
    FOR_EACH_IN_TILE {
        spilled[row][v] = sums[row][v];
    }
    int64_t clamped = 0;
    for (int row = 0; row < to->rows; row++)
        clamped += store_row(to->task, (const float *)spilled[row],
                             to->in + row * to->in_stride + x * type_size(to->task->in_type),
                             min64(TILE_SAMPLES, to->samples - x),
                             target_at(to, to->task->out_type, row, x));
    return clamped;
}

INLINE void store_integer_tile(conv_type type, const target *to, int64_t x, tile values,
                               ints *clamped) {
    const bool may_clamp = to->task->may_clamp || to->task->alpha != ALPHA_ABSENT;
    UNROLL
    for (int row = 0; row < TILE_ROWS; row++) {
        UNROLL
        for (int64_t v = 0; v < TILE_VECTORS; v += 4)
            store_four_as(type, target_at(to, type, row, x + v * LANES), &values[row][v], may_clamp,
                          clamped);
    }
}

/* Takes a whole tile, straight from the registers. */
INLINE void store_tile(const target *to, int64_t x, tile sums, ints *clamped) {
    const problem *task = to->task;
    if (task->alpha != ALPHA_ABSENT) {
        FOR_EACH_IN_TILE {
            sums[row][v] =
                finish_pixels(task, sums[row][v], to->in + row * to->in_stride, x + v * LANES);
        }
    } else if (task->absolute || task->bias != 0) {
        FOR_EACH_IN_TILE {
            sums[row][v] = finish_colour(task, sums[row][v]);
        }
    } else if (task->scale != 1) {
        FOR_EACH_IN_TILE {
            sums[row][v] = multiply_add(sums[row][v], splat((real)task->scale), splat(0));
        }
    }
    if (task->out_type == CONV_U8)
        store_integer_tile(CONV_U8, to, x, sums, clamped);
    else if (task->out_type == CONV_U16)
        store_integer_tile(CONV_U16, to, x, sums, clamped);
    else
        FOR_EACH_IN_TILE {
            store((float *)target_at(to, CONV_F32, row, x) + v * LANES, sums[row][v]);
        }
}

INLINE void fetch_tile(const char *rows, int64_t stride, int64_t x, int sample_size) {
    UNROLL
    for (int byte = 0; byte < TILE_SAMPLES * (int)sizeof(float); byte += CACHE_LINE) {
        UNROLL
        for (int row = 0; row < TILE_ROWS; row++)
            __builtin_prefetch(rows + row * stride + x * sample_size + byte, 0, 2);
        if (byte + CACHE_LINE >= TILE_SAMPLES * sample_size)
            break;
    }
}

INLINE int64_t filter_tiles(tap_kind kind, const tap_list *list, void *const *rows,
                            const target *shared) {
    const target to = *shared; /* a copy, which the stores cannot alias */
    const int in_size = kind.pairs ? 1 : type_size(to.task->in_type);
    ints clamped_lanes = {0};
    int64_t clamped = 0;
    for (int64_t x = 0; x < to.samples; x += TILE_SAMPLES) {
        tile sums;
        if (to.in_ahead)
            fetch_tile(to.in_ahead, to.in_stride, x, in_size);
        if (!kind.pairs && to.out_ahead)
            fetch_tile(to.out_ahead, to.out_stride, x, sizeof(float));
        sum_tile(kind, list, rows, x, sums);
        if (to.rows == TILE_ROWS && x + TILE_SAMPLES <= to.samples)
            store_tile(&to, x, sums, &clamped_lanes);
        else
            clamped += store_tile_by_rows(&to, x, sums);
    }
    return clamped + count_clamped(to.task, clamped_lanes);
}

/* Functions of their own, so that each loop has all the registers to itself. */
#define TILE_FILTER(name, ...)                                                                     \
    static __attribute__((noinline)) int64_t name(const tap_list *list, void *const *rows,         \
                                                  const target *to) {                              \
        return filter_tiles((tap_kind){__VA_ARGS__}, list, rows, to);                              \
    }

/* The commonest size has so few taps that looping over them would take a tenth of its time. */
TILE_FILTER(filter_three_by_three, .side = 3)
TILE_FILTER(filter_one_sum, .several_sums = false)
TILE_FILTER(filter_several_sums, .several_sums = true)
TILE_FILTER(filter_pairs, .pairs = true)

static int64_t filter_floats(const tap_list *list, void *const *rows, const target *to) {
    const tap_block *first = list->blocks;
    if (list->count == 1 && first->left + first->top == 0 && first->columns == 3 &&
        first->rows == 3)
        return filter_three_by_three(list, rows, to);
    return (list->has_several_sums ? filter_several_sums : filter_one_sum)(list, rows, to);
}

#endif
