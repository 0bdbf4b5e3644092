/* What a level's loops need beyond vector.h, most of which each instruction set writes for itself.
 * Define REGISTERS first. */
#ifndef CONV_CPU_SIMD_PRIMITIVES_H
#define CONV_CPU_SIMD_PRIMITIVES_H

#include "cpu/level.h"
#include "cpu/simd/vector.h"

/* A tile takes three quarters of the registers. */
enum { TILE_VECTORS = REGISTERS / 8, TILE_SAMPLES = TILE_VECTORS * LANES };

typedef int16_t shorts __attribute__((vector_size(VECTOR_BYTES)));
typedef double doubles __attribute__((vector_size(LANES * 8), aligned(8)));

INLINE reals finish_colour(const problem *problem, reals sums) {
    ints kept_bits = (ints){0} + (problem->absolute ? MAGNITUDE_BITS : -1);
    return (reals)((ints)((real)problem->scale * sums) & kept_bits) + (real)problem->bias;
}

INLINE reals round_to_one(reals sums, real margin) {
    return choose(magnitude(sums - 1) <= margin, splat(1), sums);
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
INLINE shorts load_bytes_as_shorts(const uint8_t *from);
/* The values fit. */
INLINE void store_shorts_as_bytes(uint8_t *to, shorts values);
#endif
#endif

#endif
