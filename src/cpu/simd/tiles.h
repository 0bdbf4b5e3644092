/* Direct sums on a tile of TILE_ROWS by TILE_VECTORS registers. With `pairs`, the same registers
 * hold integers: two samples, two weights or one sum in each lane. */
#ifndef CONV_CPU_SIMD_TILES_H
#define CONV_CPU_SIMD_TILES_H

#include "cpu/simd/vector.h"

_Static_assert(TILE_ROWS == 3, "add_column() spells out the rows");

typedef reals tile[TILE_ROWS][TILE_VECTORS];

/* Runs the next statement for each `row` and vector `v`. */
#define FOR_EACH_IN_TILE                                                                           \
    UNROLL                                                                                         \
    for (int row = 0; row < TILE_ROWS; row++)                                                      \
        UNROLL                                                                                     \
    for (int64_t v = 0; v < TILE_VECTORS; v++)

/* What the compiler may know of the taps; each combination in use gets its own loop. */
typedef struct tap_kind {
    bool pairs, several_sums;
    int side; /* of a filter that is one square block; 0 for any other */
} tap_kind;

/* Adds one input row to the tile's rows `first` to `last`. `weight` is the one for row 0, and each
 * row further down sees the input one tap earlier. */
INLINE void add_input_row(bool pairs, tile sums, const float *input, const tap *weight, int first,
                          int last) {
    UNROLL
    for (int64_t v = 0; v < TILE_VECTORS; v++) {
        reals samples = load(input + v * LANES);
        if (first < last)
            samples = in_register(samples);
        UNROLL
        for (int row = first; row <= last; row++) {
            /* Where a product takes a register too, 16 leave none for a third weight. */
            bool is_crowded = pairs && TILE_VECTORS == 4 && row - first == 2;
            reals weights =
                splat((is_crowded ? (const tap *)load_afresh(weight - row) : weight - row)->weight);
            sums[row][v] = pairs ? multiply_add_pairs(samples, weights, sums[row][v])
                                 : multiply_add(samples, weights, sums[row][v]);
        }
    }
}

INLINE void add_column(bool pairs, tile sums, void *const *rows, int64_t x, const tap *taps,
                       int64_t height) {
    add_input_row(pairs, sums, (const real *)rows[0] + x, taps, 0, 0);
    add_input_row(pairs, sums, (const real *)rows[1] + x, taps + 1, 0, 1);
    for (int64_t k = 2; k < height; k++)
        add_input_row(pairs, sums, (const real *)rows[k] + x, taps + k, 0, 2);
    add_input_row(pairs, sums, (const real *)rows[height] + x, taps + height, 1, 2);
    add_input_row(pairs, sums, (const real *)rows[height + 1] + x, taps + height + 1, 2, 2);
}

/* Returns the taps after the block's. */
INLINE const tap *add_block(bool pairs, tile sums, const tap_block *block, void *const *rows,
                            int64_t x, int64_t spacing, const tap *taps) {
    const int64_t height = block->rows;
    const tap *end = taps + height * block->columns;
    rows += block->top;
    x += block->left * spacing;
    if (height > 1) {
        for (; taps < end; taps += height, x += spacing)
            add_column(pairs, sums, rows, x, taps, height);
        return end;
    }
    for (; taps < end; taps++, x += spacing) {
        UNROLL
        for (int k = 0; k < TILE_ROWS; k++)
            add_input_row(pairs, sums, (const real *)rows[k] + x, taps + k, k, k);
    }
    return end;
}

INLINE void sum_tile(tap_kind kind, const tap_list *list, void *const *rows, int64_t x, tile sums) {
    doubles totals[TILE_ROWS][TILE_VECTORS];
    FOR_EACH_IN_TILE {
        sums[row][v] = splat(0);
        if (kind.several_sums)
            totals[row][v] = (doubles){0};
    }
    const tap *taps = list->taps;
    UNROLL
    for (int64_t k = 0; k < kind.side; k++)
        add_column(kind.pairs, sums, rows, x + k * list->spacing, taps + k * kind.side, kind.side);
    for (int k = 0; kind.side == 0 && k < list->count; k++) {
        taps = add_block(kind.pairs, sums, &list->blocks[k], rows, x, list->spacing, taps);
        if (kind.several_sums && list->blocks[k].ends_sum)
            FOR_EACH_IN_TILE {
                totals[row][v] += __builtin_convertvector(sums[row][v], doubles);
                sums[row][v] = splat(0);
            }
    }
    FOR_EACH_IN_TILE {
        if (kind.several_sums)
            sums[row][v] += __builtin_convertvector(totals[row][v], reals);
        if (kind.pairs)
            sums[row][v] = list->unit * __builtin_convertvector((ints)sums[row][v], reals);
    }
}

static double exercise(int steps) {
    volatile float opaque = 0.5f; /* keeps the compiler from working the sums out itself */
    reals factor = splat(opaque);
    tile sums;
    FOR_EACH_IN_TILE {
        sums[row][v] = splat(opaque);
    }
    for (int step = 0; step < steps; step++)
        FOR_EACH_IN_TILE {
            sums[row][v] = multiply_add(sums[row][v], factor, factor);
        }
    FOR_EACH_IN_TILE {
        opaque = (float)lane_total((ints)sums[row][v]);
    }
    return 2.0 * steps * TILE_ROWS * TILE_SAMPLES;
}

#endif
