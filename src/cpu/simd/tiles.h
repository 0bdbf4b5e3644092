/* Sums on a tile of TILE_ROWS by TILE_VECTORS registers. Under integer taps the same registers hold
 * integers; under TAP_BYTES, the sums of even and of odd samples take turns. */
#ifndef CONV_CPU_SIMD_TILES_H
#define CONV_CPU_SIMD_TILES_H

#include "cpu/simd/rows.h"

/* A store can pass the cache by only where a vector fills one of its lines. */
enum { CAN_STREAM = VECTOR_BYTES == CACHE_LINE };

INLINE void stream(char *to, reals value) {
#if VECTOR_BYTES == 64
    REALS(stream)((real *)to, value);
#else
    store(to, value);
#endif
}

INLINE void end_streaming(void) {
#if VECTOR_BYTES == 64
    _mm_sfence();
#endif
}

typedef reals tile[TILE_ROWS][TILE_VECTORS];

/* A small tile is soon done, and has too little arithmetic to hide a fetch for each column. */
enum { PREFETCHES_BY_COLUMN = TILE_VECTORS >= 4 };

/* Runs the next statement for each `row`, and each vector `v` of `vectors`. */
#define FOR_EACH_IN_TILE                                                                           \
    UNROLL                                                                                         \
    for (int row = 0; row < TILE_ROWS; row++)                                                      \
        UNROLL                                                                                     \
    for (int64_t v = 0; v < vectors; v++)

/* The registers that the sums and a vector of samples leave, less one for a product. */
enum { WEIGHT_REGISTERS = REGISTERS - TILE_ROWS * TILE_VECTORS - 2 };

/* Where a load can fill a vector with one weight, only the size of the code limits a column. */
enum { TALLEST_COLUMN = SPLATS_FROM_MEMORY ? 9 : WEIGHT_REGISTERS };

INLINE int64_t tile_samples(tap_form form) {
    return form == TAP_BYTES ? TILE_VECTORS / 2 * VECTOR_BYTES : TILE_SAMPLES;
}

/* Vector `v` of a tile that starts at sample `x`. */
INLINE reals load_samples(tap_form form, const void *row, int64_t x, int64_t v) {
    if (form == TAP_BYTES)
        return load((const uint8_t *)row + x + v / 2 * VECTOR_BYTES + v % 2);
    return load((const real *)row + x + v * LANES);
}

INLINE reals add_product(tap_form form, reals samples, reals weights, reals sums) {
#ifndef DOUBLES
    if (form == TAP_WORDS)
        return multiply_add_words(samples, weights, sums);
#endif
#if !defined DOUBLES && defined HAS_BYTE_PRODUCTS
    if (form == TAP_BYTES)
        return multiply_add_bytes(samples, weights, sums);
#endif
    (void)form;
    return accumulate_product(samples, weights, sums);
}

INLINE bool reaches_tile(int64_t row) {
    return row >= 0 && row < TILE_ROWS;
}

/* The weights stay in registers, where no more than TILE_ROWS are in use at once. */
INLINE void add_keeping_weights(tap_form form, int vectors, int height, tile sums,
                                void *const *rows, int64_t x, const real *taps) {
    reals weights[TALLEST_COLUMN];
    FOR_EACH_BELOW(y, height + TILE_ROWS - 1) FOR_EACH_BELOW(v, vectors) {
        if (y < height && v == 0)
            weights[y] = splat(taps[y]);
        reals samples = in_register(load_samples(form, rows[y], x, v));
        FOR_EACH_BELOW(k, height) {
            if (reaches_tile(y - k))
                sums[y - k][v] = add_product(form, samples, weights[k], sums[y - k][v]);
        }
    }
}

/* A row's samples stay in registers, and the weights are loaded again for each row. */
INLINE void add_keeping_samples(tap_form form, int vectors, int height, tile sums,
                                void *const *rows, int64_t x, const real *taps) {
    FOR_EACH_BELOW(y, height + TILE_ROWS - 1) {
        reals samples[TILE_VECTORS];
        FOR_EACH_BELOW(v, vectors) samples[v] = in_register(load_samples(form, rows[y], x, v));
        __asm__ volatile("" : "+r"(taps)); /* or the compiler would try to keep them */
        FOR_EACH_BELOW(k, height) FOR_EACH_BELOW(v, vectors) {
            if (reaches_tile(y - k))
                sums[y - k][v] = add_product(form, samples[v], splat(taps[k]), sums[y - k][v]);
        }
    }
}

INLINE void add_column(tap_form form, int vectors, int height, tile sums, void *const *rows,
                       int64_t x, const real *taps) {
    int room = WEIGHT_REGISTERS + (form == TAP_REAL); /* which is fused, or never so tall */
    if (vectors < TILE_VECTORS || room >= TILE_ROWS || height <= room)
        add_keeping_weights(form, vectors, height, sums, rows, x, taps);
    else
        add_keeping_samples(form, vectors, height, sums, rows, x, taps);
}

INLINE void add_matrix_row(bool has_zeros, tile sums, const real *input, const real *taps) {
    reals samples[TILE_VECTORS];
    UNROLL
    for (int64_t v = 0; v < TILE_VECTORS; v++)
        samples[v] = load(input + v * LANES);
    UNROLL
    for (int row = 0; row < TILE_ROWS; row++) {
        if (has_zeros && taps[row] == 0)
            continue;
        UNROLL
        for (int64_t v = 0; v < TILE_VECTORS; v++)
            sums[row][v] = accumulate_product(samples[v], splat(taps[row]), sums[row][v]);
    }
}

INLINE void add_matrix(bool has_zeros, tile sums, void *const *rows, int count, int64_t x,
                       const real *taps, prefetcher *ahead) {
    for (int k = 0; k < count; k++, taps += TILE_ROWS) {
        if (PREFETCHES_BY_COLUMN && k % MATRIX_ROWS_PER_CALL == 0)
            prefetch_next(ahead);
        add_matrix_row(has_zeros, sums, (const real *)rows[k] + x, taps);
    }
}

/* Each height has its own loop, in which the compiler knows it. */
#define COLUMNS_OF(height)                                                                         \
    case height:                                                                                   \
        for (int k = block->columns; (height) <= TALLEST_COLUMN && k > 0; k--) {                   \
            if (PREFETCHES_BY_COLUMN)                                                              \
                prefetch_next(ahead);                                                              \
            add_column(form, vectors, height, sums, rows, x, taps);                                \
            taps += (height), x += list->spacing;                                                  \
        }                                                                                          \
        return;

INLINE void add_block(tap_form form, int vectors, tile sums, const tap_list *list,
                      const tap_block *block, void *const *rows, int64_t x, prefetcher *ahead) {
    const real *taps = (const real *)list->taps + block->first_tap;
    rows += block->top;
    x += block->left;
    if (form == TAP_MATRIX) {
        if (block->rows == FULL_MATRIX)
            add_matrix(false, sums, rows, block->columns, x, taps, ahead);
        else
            add_matrix(true, sums, rows, block->columns, x, taps, ahead);
        return;
    }
    switch (block->rows) {
        COLUMNS_OF(1)
        COLUMNS_OF(2)
        COLUMNS_OF(3)
        COLUMNS_OF(4)
        COLUMNS_OF(5)
        COLUMNS_OF(6)
        COLUMNS_OF(7)
        COLUMNS_OF(8)
        COLUMNS_OF(9)
    default:
        break;
    }
}

/* Where whole tiles go, straight from the registers. */
typedef struct tile_store {
    char *rows;
    int64_t stride;
    real gain;
    real ones_margin;
    bool streams; /* the rows start on cache lines, and pass the cache by */
    /* If set, the rows take this problem's bytes, and `clamped` counts down as in round_for(). */
    const problem *to_bytes;
    ints *clamped;
} tile_store;

#ifndef DOUBLES
INLINE void store_bytes(tile sums, bool may_clamp, char *out, const tile_store *to) {
    enum { ROWS_IN_GROUP = 4 / TILE_VECTORS };
    const int64_t stride = to->stride;
    ints clamped = {0};
    FOR_EACH_BELOW(group, TILE_ROWS / ROWS_IN_GROUP) {
        ints rounded[4];
        uint8_t bytes[ROWS_IN_GROUP][TILE_SAMPLES];
        FOR_EACH_IN_GROUP rounded[k] =
            round_for(CONV_U8, sums[group * ROWS_IN_GROUP + k / TILE_VECTORS][k % TILE_VECTORS],
                      may_clamp, &clamped);
        store_u8(ROWS_IN_GROUP == 1 ? (uint8_t *)out + group * stride : (uint8_t *)bytes, rounded);
        if (ROWS_IN_GROUP > 1)
            FOR_EACH_BELOW(k, ROWS_IN_GROUP) {
                memcpy(out + (group * ROWS_IN_GROUP + k) * stride, bytes[k], TILE_SAMPLES);
            }
    }
    if (may_clamp)
        *to->clamped += clamped;
}
#endif

/* One running sum, which starts at `first`, for the tile at sample `x`. */
INLINE void sum_tile(tap_form form, int vectors, const tap_list *list, const tap_block *first,
                     void *const *rows, int64_t x, const tile_store *to, char *out,
                     prefetcher *ahead) {
    tile sums;
    FOR_EACH_IN_TILE {
        sums[row][v] = splat(0);
    }
    const tap_block *block = first;
    if (!PREFETCHES_BY_COLUMN)
        prefetch_next(ahead);
    do
        add_block(form, vectors, sums, list, block, rows, x, ahead);
    while (block++->ending == SUM_GOES_ON);
    if (form == TAP_WORDS)
        FOR_EACH_IN_TILE {
            sums[row][v] = __builtin_convertvector((ints)sums[row][v], reals);
        }
    const int64_t stride = to->stride;
    if (form == TAP_REAL && to->ones_margin > 0) { /* one by one, or some sums would be spilled */
        FOR_EACH_IN_TILE {
            const reals value = to->gain * round_to_one(sums[row][v], to->ones_margin);
            char *at = out + row * stride + v * VECTOR_BYTES;
            if (CAN_STREAM && to->streams)
                stream(at, value);
            else
                store(at, value);
        }
        return;
    }
    if (form != TAP_BYTES && to->gain != 1)
        FOR_EACH_IN_TILE {
            sums[row][v] = multiply_add(sums[row][v], splat(to->gain), splat(0));
        }
#ifndef DOUBLES
    if ((form == TAP_REAL || form == TAP_WORDS) && vectors == TILE_VECTORS && to->to_bytes) {
        if (to->to_bytes->may_clamp)
            store_bytes(sums, true, out, to);
        else
            store_bytes(sums, false, out, to);
        return;
    }
#endif
    if (CAN_STREAM && to->streams)
        FOR_EACH_IN_TILE {
            stream(out + row * stride + v * VECTOR_BYTES, sums[row][v]);
        }
    else
        FOR_EACH_IN_TILE {
            store(out + row * stride + v * VECTOR_BYTES, sums[row][v]);
        }
}

/* Whether the last so many samples of a row take less time in tiles that are one vector wide. */
INLINE bool goes_by_vectors(tap_form form, int64_t samples) {
    return form == TAP_REAL && samples <= TILE_SAMPLES / 2;
}

static __attribute__((noinline)) void sum_narrow_tile(const tap_list *list, const tap_block *first,
                                                      void *const *rows, int64_t x,
                                                      const tile_store *to, char *out,
                                                      prefetcher *ahead) {
    sum_tile(TAP_REAL, 1, list, first, rows, x, to, out, ahead);
}

/* Defines a function for the tiles from sample `x` to `end`. Each tile is a call: in a loop, the
 * compiler would keep the stores' constants in registers and some of the sums in memory. */
#define TILE_SUMMER(name, form)                                                                    \
    static __attribute__((noinline)) void name##_once(                                             \
        const tap_list *list, const tap_block *first, void *const *rows, int64_t x,                \
        const tile_store *to, char *out, prefetcher *ahead) {                                      \
        sum_tile(form, TILE_VECTORS, list, first, rows, x, to, out, ahead);                        \
    }                                                                                              \
    static void name(const tap_list *list, const tap_block *first, void *const *rows, int64_t x,   \
                     int64_t end, const tile_store *to, prefetcher *ahead) {                       \
        const int64_t tile_bytes = to->to_bytes ? TILE_SAMPLES : TILE_VECTORS * VECTOR_BYTES;      \
        char *out = to->rows;                                                                      \
        for (; x < end && !goes_by_vectors(form, end - x);                                         \
             x += tile_samples(form), out += tile_bytes)                                           \
            name##_once(list, first, rows, x, to, out, ahead);                                     \
        for (; x < end; x += LANES, out += VECTOR_BYTES)                                           \
            sum_narrow_tile(list, first, rows, x, to, out, ahead);                                 \
    }

#ifndef DOUBLES
static double exercise(int rounds) {
    const int vectors = TILE_VECTORS;
    volatile float opaque = 0.5f; /* keeps the compiler from working the sums out itself */
    reals factor = splat(opaque);
    tile sums;
    FOR_EACH_IN_TILE {
        sums[row][v] = splat(opaque);
    }
    for (int k = 0; k < rounds; k++)
        FOR_EACH_IN_TILE {
            sums[row][v] = multiply_add(sums[row][v], factor, sums[row][v]);
        }
    FOR_EACH_IN_TILE {
        opaque = (float)lane_total((ints)sums[row][v]);
    }
    return 2.0 * rounds * TILE_ROWS * TILE_SAMPLES;
}
#endif

#endif
