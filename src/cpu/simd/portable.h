/* The baseline's primitives in the compiler's own vectors: SSE2 on x86-64, or else plain C. */
#ifndef CONV_CPU_SIMD_PORTABLE_H
#define CONV_CPU_SIMD_PORTABLE_H

#define LEVEL_NAME "baseline"
#define REGISTERS 16
#define SPLATS_FROM_MEMORY false

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "cpu/simd/primitives.h"

INLINE reals multiply_add(reals a, reals b, reals c) {
    return a * b + c;
}

/* Left to itself, GCC forms all of a tile's products first, and then has no room for its sums. */
INLINE reals accumulate_product(reals a, reals b, reals c) {
    c = multiply_add(a, b, c);
#ifdef __x86_64__
    __asm__ volatile("" : "+x"(c));
#endif
    return c;
}

INLINE reals square_root(reals value) {
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        value[lane] = BY_PRECISION(sqrtf, sqrt)(value[lane]);
    return value;
}

INLINE reals ordinary_square_root(reals value) {
    return square_root(value);
}

INLINE bool all_within(reals value, real lowest, real highest) {
    return lane_total((value >= lowest) & (value <= highest)) == -LANES;
}

INLINE reals interleave(reals a, reals b, int half) {
#ifdef DOUBLES
    return (reals){a[half], b[half]};
#else
    return half ? (reals){a[2], b[2], a[3], b[3]} : (reals){a[0], b[0], a[1], b[1]};
#endif
}

#ifndef DOUBLES

/* Compilers widen and narrow well only by one step at a time, and between whole registers. */
typedef uint8_t octets __attribute__((vector_size(16), aligned(1)));
typedef uint16_t halfwords __attribute__((vector_size(16), aligned(2)));

typedef union two_of_halfwords {
    halfwords each[2];
    uint16_t __attribute__((vector_size(32))) both;
} two_of_halfwords;

typedef union two_of_ints {
    ints each[2];
    int32_t __attribute__((vector_size(32))) both;
} two_of_ints;

INLINE ints round_to_ints(reals value) {
    reals shift = splat(0x1.8p23f);
    return (ints)(choose(value > -0x1p21f, value, splat(-0x1p21f)) + shift) - (ints)shift;
}

INLINE reals at_most(reals value, reals limit) {
    return choose(value > limit, limit, value);
}

INLINE reals multiply_add_words(reals a, reals b, reals c) {
#ifdef __SSE2__
    ints products = (ints)_mm_madd_epi16((__m128i)a, (__m128i)b);
#else
    ints low_a = (ints)((words)a << 16) >> 16, low_b = (ints)((words)b << 16) >> 16;
    ints products = low_a * low_b + ((ints)a >> 16) * ((ints)b >> 16);
#endif
    ints sums = (ints)c + products;
#ifdef __x86_64__
    __asm__ volatile("" : "+x"(sums));
#endif
    return (reals)sums;
}

INLINE ints widen_first_half(halfwords narrow) {
    two_of_ints wide = {.both = __builtin_convertvector(narrow, __typeof__(wide.both))};
    return wide.each[0];
}

INLINE ints load_bytes(const uint8_t *from) {
    int32_t four;
    memcpy(&four, from, sizeof four);
    two_of_halfwords wide = {
        .both = __builtin_convertvector((octets)(ints){four}, __typeof__(wide.both))};
    return widen_first_half(wide.each[0]);
}

INLINE ints load_pairs(const uint8_t *from, int spacing) {
    return load_bytes(from) | load_bytes(from + spacing) << 16;
}

INLINE reals load_u8(const uint8_t *from) {
    return __builtin_convertvector(load_bytes(from), reals);
}

INLINE ints load_u16(const uint16_t *from) {
    int64_t four;
    memcpy(&four, from, sizeof four);
    int64_t __attribute__((vector_size(16))) narrow = {four};
    return widen_first_half((halfwords)narrow);
}

/* `largest` is all ones, so setting every bit of a value above it leaves `largest` when cut. */
INLINE halfwords saturate(const ints values[2], int32_t largest) {
    two_of_ints wide;
    UNROLL
    for (int k = 0; k < 2; k++)
        wide.each[k] = (values[k] & (values[k] > 0)) | (values[k] > largest);
    return __builtin_convertvector(wide.both, halfwords);
}

INLINE void store_u8(uint8_t *to, const ints values[4]) {
    two_of_halfwords wide = {{saturate(values, UINT8_MAX), saturate(values + 2, UINT8_MAX)}};
    *(octets *)to = __builtin_convertvector(wide.both, octets);
}

INLINE shorts pack_u16(const ints values[2]) {
    return (shorts)saturate(values, UINT16_MAX);
}

INLINE reals last_of_two(reals value) {
    return (reals){value[1], value[1], value[3], value[3]};
}

INLINE reals last_of_four(reals value) {
    return splat(value[3]);
}

#endif

#endif
