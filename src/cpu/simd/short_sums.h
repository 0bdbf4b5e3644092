/* Turns 16-bit sums into output samples. Vectors of even and of odd samples take turns. */
#ifndef CONV_CPU_SIMD_SHORT_SUMS_H
#define CONV_CPU_SIMD_SHORT_SUMS_H

#include "cpu/simd/samples.h"

typedef struct short_finish {
    shorts bias, reciprocal;
    shorts odd_bit; /* of a sum whose quotient is odd, where there are ties */
    int divisor;
    bool absolute, has_bias, may_clamp, is_u8;
} short_finish;

INLINE short_finish short_finish_for(int divisor, const problem *problem) {
    return (short_finish){.bias = (shorts){0} + (int16_t)(problem->bias * divisor),
                          .reciprocal = (shorts){0} + (int16_t)short_reciprocal(divisor),
                          .odd_bit = (shorts){0} + (int16_t)divisor,
                          .divisor = divisor,
                          .absolute = problem->absolute,
                          .has_bias = problem->bias != 0,
                          .may_clamp = problem->may_clamp,
                          .is_u8 = problem->out_type == CONV_U8};
}

/* Each test of `finish` serves this many pairs of vectors. */
enum { MOST_PAIRS = 4 };

/* Subtracts one from each lane of the even and the odd `clamped` whose result is outside the type.
 */
INLINE void finish_shorts(const short_finish *finish, int64_t count, shorts *sums,
                          shorts clamped[2]) {
    if (finish->absolute)
        FOR_EACH_BELOW(k, count) sums[k] = (shorts)INTEGERS(abs_epi16)((integers)sums[k]);
    if (finish->has_bias)
        FOR_EACH_BELOW(k, count) sums[k] += finish->bias;
    /* The product rounds a tie up, so a sum over an even quotient first steps down. */
    if (finish->divisor % 2 == 0)
        FOR_EACH_BELOW(k, count) sums[k] += (sums[k] & finish->odd_bit) == 0;
    if (finish->divisor > 1)
        FOR_EACH_BELOW(k, count) {
            sums[k] =
                (shorts)INTEGERS(mulhrs_epi16)((integers)sums[k], (integers)finish->reciprocal);
        }
    if (finish->may_clamp && finish->is_u8)
        FOR_EACH_BELOW(k, count) {
            integers positive = INTEGERS(max_epi16)((integers)sums[k], (integers){0});
            shorts inside =
                (shorts)INTEGERS(min_epi16)(positive, (integers)((shorts){0} + UINT8_MAX));
            clamped[k % 2] += inside != sums[k];
            sums[k] = inside;
        }
}

INLINE ints add_pairs(shorts counts) {
    return ((ints)counts & UINT16_MAX) + ((ints)counts >> 16);
}

INLINE void store_short_pairs(const short_finish *finish, int64_t pairs, const reals *sums,
                              char *out, shorts clamped[2]) {
    shorts values[2 * MOST_PAIRS];
    FOR_EACH_BELOW(k, 2 * pairs) values[k] = (shorts)sums[k];
    finish_shorts(finish, 2 * pairs, values, clamped);
    if (finish->is_u8)
        FOR_EACH_BELOW(k, pairs) {
            store(out + k * VECTOR_BYTES, (reals)(values[2 * k] | values[2 * k + 1] << 8));
        }
    else
        FOR_EACH_BELOW(k, pairs) {
            store_in_turns(out + 2 * k * VECTOR_BYTES, values[2 * k], values[2 * k + 1]);
        }
}

INLINE void store_shorts(const short_finish *finish, const reals *sums, int64_t count, char *out,
                         shorts clamped[2]) {
    const int64_t size = finish->is_u8 ? 1 : 2, group = (int64_t)MOST_PAIRS * VECTOR_BYTES;
    for (; count >= group; count -= group, sums += (int64_t)2 * MOST_PAIRS, out += group * size)
        store_short_pairs(finish, MOST_PAIRS, sums, out, clamped);
    for (; count >= VECTOR_BYTES; count -= VECTOR_BYTES, sums += 2, out += VECTOR_BYTES * size)
        store_short_pairs(finish, 1, sums, out, clamped);
    if (count == 0)
        return;
    shorts positions = (shorts)(lane_numbers() * 0x40004 + 0x20000); /* 0, 2, 4... */
    shorts outside[2] = {{0}, {0}}, padded[2];
    store_short_pairs(finish, 1, sums, (char *)padded, outside);
    clamped[0] += outside[0] & (positions < (int16_t)count);
    clamped[1] += outside[1] & (positions + 1 < (int16_t)count);
    memcpy(out, padded, (size_t)(count * size));
}

/* Writes whole pairs of vectors. */
static void widen_shorts(const reals *sums, int64_t count, float unit, reals *to) {
    for (; count > 0; count -= VECTOR_BYTES, sums += 2) {
        shorts in_order[2];
        store_in_turns((char *)in_order, (shorts)sums[0], (shorts)sums[1]);
        FOR_EACH_IN_GROUP *to++ = unit * load_as(CONV_I16, in_order, k * LANES);
    }
}

#endif
