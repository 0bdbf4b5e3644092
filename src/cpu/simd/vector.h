/* Vector types and what every instruction set does alike. Define VECTOR_BYTES and REGISTERS
 * first, and DOUBLES for float64. */
#ifndef CONV_CPU_SIMD_VECTOR_H
#define CONV_CPU_SIMD_VECTOR_H

#include "cpu/level.h"

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define UNROLL_BY_FOUR _Pragma("GCC unroll 4")
#define FOR_EACH_BELOW(index, count)                                                               \
    UNROLL                                                                                         \
    for (int64_t index = 0; (index) < (count); (index)++)

#ifdef DOUBLES
typedef double real;
typedef int64_t lane_bits;
#define MAGNITUDE_BITS INT64_MAX
#define BY_WIDTH(for_floats, for_doubles) for_doubles
#else
typedef float real;
typedef int32_t lane_bits;
#define MAGNITUDE_BITS INT32_MAX
#define BY_WIDTH(for_floats, for_doubles) for_floats
#endif

/* A tile takes three quarters of the registers. */
enum {
    LANES = VECTOR_BYTES / sizeof(real),
    TILE_VECTORS = REGISTERS / 8,
    TILE_SAMPLES = TILE_VECTORS * LANES
};

typedef real reals __attribute__((vector_size(VECTOR_BYTES)));
typedef real unaligned_reals __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef lane_bits ints __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t naturals __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(LANES * 8), aligned(8)));

INLINE reals load(const void *from) {
    return *(const unaligned_reals *)from;
}

INLINE void store(void *to, reals value) {
    *(unaligned_reals *)to = value;
}

/* Keeps the compiler from loading a vector again for each use. */
INLINE reals in_register(reals value) {
#ifdef __x86_64__
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* Keeps the bits, which may be a pair of integers. */
INLINE reals splat(real value) {
    lane_bits bits;
    memcpy(&bits, &value, sizeof bits);
    return (reals)((ints){0} + bits);
}

/* `mask` is a comparison's result: all ones or all zeros in each lane. */
INLINE reals choose(ints mask, reals if_set, reals if_clear) {
    return (reals)((mask & (ints)if_set) | (~mask & (ints)if_clear));
}

INLINE reals magnitude(reals value) {
    return (reals)((ints)value & MAGNITUDE_BITS);
}

INLINE ints lane_numbers(void) {
    ints numbers = {0};
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

INLINE int64_t lane_total(ints value) {
    int64_t total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += value[lane];
    return total;
}

INLINE reals finish_colour(const problem *problem, reals sums) {
    ints kept_bits = (ints){0} + (problem->absolute ? MAGNITUDE_BITS : -1);
    return (reals)((ints)((real)problem->scale * sums) & kept_bits) + (real)problem->bias;
}

/* Each instruction set defines the rest. */

/* a * b + c, fused where that is faster. */
INLINE reals multiply_add(reals a, reals b, reals c);

/* The same, where `c` is a running sum that must stay in its register. */
INLINE reals accumulate_product(reals a, reals b, reals c);

INLINE reals square_root(reals value);
/* The same within a rounding, for values far from 0 and infinity. */
INLINE reals ordinary_square_root(reals value);
/* False for a NaN. */
INLINE bool all_within(reals value, real lowest, real highest);

/* The first halves of `a` and `b`, or the second, with their lanes in turns. */
INLINE reals interleave(reals a, reals b, int half);

#ifdef SHIFTS_LANES
/* Lane k is lane sources[k] of `a` followed by `b`. */
INLINE reals pick_lanes(reals a, reals b, ints sources);
#endif

#ifndef DOUBLES
/* To the nearest integer, half to even, for values under 2^22. NaN, and anything under -2^21, comes
 * out as that or less. */
INLINE ints round_to_ints(reals value);
/* Keeps a NaN. */
INLINE reals at_most(reals value, reals limit);

/* The lanes hold integers: two of 16 bits in `a` and `b`, whose products are both added to `c`. */
INLINE reals multiply_add_words(reals a, reals b, reals c);
/* Lane k is the pair from[k], from[k + spacing], for a spacing up to 4. May read 2 * LANES bytes.
 */
INLINE ints load_pairs(const uint8_t *from, int spacing);

INLINE reals load_u8(const uint8_t *from);
INLINE ints load_u16(const uint16_t *from);
/* These two saturate. */
INLINE void store_u8(uint8_t *to, const ints values[4]);
INLINE shorts pack_u16(const ints values[2]);

/* Gives each lane the last of its group. */
INLINE reals last_of_two(reals value);
INLINE reals last_of_four(reals value);

#ifdef HAS_BYTE_PRODUCTS
/* Adds to each 16-bit lane of `c` two products of unsigned bytes in `a` and signed ones in `b`. */
INLINE reals multiply_add_bytes(reals a, reals b, reals c);
INLINE void store_in_turns(char *to, shorts even, shorts odd);
#endif
#endif

#endif
