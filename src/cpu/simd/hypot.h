/* The magnitude of several terms' results. */
#ifndef CONV_CPU_SIMD_HYPOT_H
#define CONV_CPU_SIMD_HYPOT_H

#include "cpu/simd/primitives.h"

/* A sum of squares beyond FAR, or under its inverse, is taken again at a scale of NEARER. */
#define FAR BY_PRECISION(0x1p100f, 0x1p800)
#define NEARER BY_PRECISION(0x1p-80f, 0x1p-640)

INLINE reals sum_of_squares(const reals *values, int terms, int64_t pitch, reals scale) {
    reals sum = splat(0);
    for (int t = 0; t < terms; t++)
        sum = multiply_add(values[t * pitch] * scale, values[t * pitch] * scale, sum);
    return sum;
}

static reals hypot_at_any_scale(const reals *values, int terms, int64_t pitch, reals squares) {
    reals scale = choose(squares > FAR, splat(NEARER),
                         choose(squares < 1 / FAR, splat(1 / NEARER), splat(1)));
    return square_root(sum_of_squares(values, terms, pitch, scale)) / scale;
}

INLINE void take_hypot_of(reals *values, int terms, int64_t pitch, int64_t count) {
    for (int64_t x = 0; x < count; x += LANES, values++) {
        reals squares = sum_of_squares(values, terms, pitch, splat(1));
        ints bits = (ints)values[0];
        for (int t = 1; t < terms; t++)
            bits |= (ints)values[t * pitch];
        /* Where every term is 0, as on flat ground, the root is taken of 1 instead. */
        ints is_flat = (reals)(bits & MAGNITUDE_BITS) == 0;
        squares = choose(is_flat, splat(1), squares);
        reals root = all_within(squares, 1 / FAR, FAR)
                         ? ordinary_square_root(squares)
                         : hypot_at_any_scale(values, terms, pitch, squares);
        *values = choose(is_flat, splat(0), root);
    }
}

static void take_hypot(void *sums, int terms, int64_t pitch, int64_t count) {
    if (terms == 2)
        take_hypot_of(sums, 2, pitch / VECTOR_BYTES, count);
    else if (terms == 3)
        take_hypot_of(sums, 3, pitch / VECTOR_BYTES, count);
    else
        take_hypot_of(sums, terms, pitch / VECTOR_BYTES, count);
}

#endif
