/* The two passes of a separable filter in 16 bits. Sums may wrap round on their way. */
#ifndef CONV_CPU_SIMD_SHORT_LINES_H
#define CONV_CPU_SIMD_SHORT_LINES_H

#include "cpu/simd/short_sums.h"

typedef uint16_t wrapping __attribute__((vector_size(VECTOR_BYTES), aligned(2), may_alias));

enum { SHORT_LANES = VECTOR_BYTES / 2, SHORT_VECTORS = 4 };

#define EACH_TAP(count) _Pragma("GCC unroll 8") for (int k = 0; k < (count); k++)

/* The commonest counts of taps get loops of their own, with the weights in registers. */
#define FOR_TAP_COUNT(count, function, ...)                                                        \
    ((count) == 2   ? function(2, __VA_ARGS__)                                                     \
     : (count) == 3 ? function(3, __VA_ARGS__)                                                     \
     : (count) == 5 ? function(5, __VA_ARGS__)                                                     \
                    : function(count, __VA_ARGS__))

INLINE wrapping splat_weight(const short_line *line, int tap) {
    return (wrapping){0} + (uint16_t)line->weights[tap];
}

/* A row's last vector overlaps the one before it. */
INLINE void sum_byte_columns_of(int taps, const short_line *line, const uint8_t *const *table,
                                int64_t samples, int16_t *to, int64_t pitch) {
    const uint8_t *rows[LONGEST_SHORT_LINE + TILE_ROWS - 1]; /* which the stores cannot alias */
    wrapping weights[LONGEST_SHORT_LINE];
    EACH_TAP(taps + TILE_ROWS - 1) rows[k] = table[k];
    EACH_TAP(taps) weights[k] = splat_weight(line, k);
    for (int64_t next = 0; next < samples; next += SHORT_LANES) {
        const int64_t x = min64(next, samples - SHORT_LANES);
        wrapping sums[TILE_ROWS] = {0}, under[TILE_ROWS];
        FOR_EACH_BELOW(r, TILE_ROWS - 1) under[r + 1] = (wrapping)load_bytes_as_shorts(rows[r] + x);
        EACH_TAP(taps) {
            FOR_EACH_BELOW(r, TILE_ROWS - 1) under[r] = under[r + 1];
            under[TILE_ROWS - 1] = (wrapping)load_bytes_as_shorts(rows[k + TILE_ROWS - 1] + x);
            FOR_EACH_BELOW(r, TILE_ROWS) sums[r] += under[r] * weights[k];
        }
        FOR_EACH_BELOW(r, TILE_ROWS) store(to + r * pitch + x, (reals)sums[r]);
    }
}

static void sum_byte_columns(const short_line *line, const uint8_t *const *rows, int64_t samples,
                             int16_t *to, int64_t pitch) {
    FOR_TAP_COUNT(line->count, sum_byte_columns_of, line, rows, samples, to, pitch);
}

typedef struct row_pass {
    short_finish finish;
    wrapping weights[LONGEST_SHORT_LINE];
    int64_t places[LONGEST_SHORT_LINE];
} row_pass;

/* Returns, for each lane, minus the count of its clamped samples. */
INLINE shorts finish_short_vectors(int taps, int vectors, const row_pass *pass, const int16_t *from,
                                   char *out, int64_t x) {
    shorts sums[SHORT_VECTORS] = {0}, clamped[2] = {0};
    EACH_TAP(taps) {
        const wrapping *samples = (const wrapping *)(from + pass->places[k] + x);
        FOR_EACH_BELOW(v, vectors) {
            sums[v] = (shorts)((wrapping)sums[v] + samples[v] * pass->weights[k]);
        }
    }
    finish_shorts(&pass->finish, vectors, sums, clamped);
    if (pass->finish.is_u8)
        FOR_EACH_BELOW(v, vectors) {
            store_shorts_as_bytes((uint8_t *)out + x + v * SHORT_LANES, sums[v]);
        }
    else
        FOR_EACH_BELOW(v, vectors) store(out + 2 * x + v * VECTOR_BYTES, (reals)sums[v]);
    return clamped[0] + clamped[1];
}

INLINE ints finish_short_row(int taps, const row_pass *pass, const int16_t *from, char *out,
                             int64_t samples) {
    const shorts lanes = (shorts)(lane_numbers() * 0x20002 + 0x10000); /* 0, 1, 2... */
    const int64_t group = (int64_t)SHORT_VECTORS * SHORT_LANES;
    if (samples < SHORT_LANES) {
        reals whole;
        const shorts outside = finish_short_vectors(taps, 1, pass, from, (char *)&whole, 0);
        memcpy(out, &whole, (size_t)samples * (pass->finish.is_u8 ? 1 : 2));
        return add_pairs(-outside & (lanes < (int16_t)samples));
    }
    ints clamped = {0};
    int64_t next = 0;
    for (; next + group <= samples; next += group)
        clamped += add_pairs(-finish_short_vectors(taps, SHORT_VECTORS, pass, from, out, next));
    for (; next < samples; next += SHORT_LANES) {
        const int64_t x = min64(next, samples - SHORT_LANES);
        clamped += add_pairs(-finish_short_vectors(taps, 1, pass, from, out, x) &
                             (lanes >= (int16_t)(next - x)));
    }
    return clamped;
}

INLINE int64_t finish_short_rows_of(int taps, const short_line *line, int divisor,
                                    const int16_t *from, int64_t pitch, const output_rows *shared) {
    const output_rows to = *shared;
    row_pass pass;
    pass.finish = short_finish_for(divisor, to.problem);
    EACH_TAP(taps) {
        pass.weights[k] = splat_weight(line, k);
        pass.places[k] = line->places[k];
    }
    /* A derivative's sums are stored as they are, and the compiler then drops every test. */
    if (!pass.finish.is_u8 && !pass.finish.absolute && !pass.finish.has_bias && divisor == 1) {
        pass.finish = (short_finish){.divisor = 1};
        for (int row = 0; row < to.rows; row++)
            finish_short_row(taps, &pass, from + row * pitch, to.out + row * to.out_stride,
                             to.samples);
        return 0;
    }
    ints clamped = {0};
    for (int row = 0; row < to.rows; row++)
        clamped += finish_short_row(taps, &pass, from + row * pitch, to.out + row * to.out_stride,
                                    to.samples);
    return pass.finish.may_clamp ? lane_total(clamped) : 0;
}

static int64_t finish_short_rows(const short_line *line, int divisor, const int16_t *from,
                                 int64_t pitch, const output_rows *to) {
    return FOR_TAP_COUNT(line->count, finish_short_rows_of, line, divisor, from, pitch, to);
}

#endif
