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

INLINE short_finish short_finish_for(const tap_list *list, const problem *task) {
    int divisor = list->divisor;
    return (short_finish){.bias = (shorts){0} + (int16_t)(task->bias * divisor),
                          .reciprocal = (shorts){0} + (int16_t)short_reciprocal(divisor),
                          .odd_bit = (shorts){0} + (int16_t)divisor,
                          .divisor = divisor,
                          .absolute = task->absolute,
                          .has_bias = task->bias != 0,
                          .may_clamp = task->may_clamp,
                          .is_u8 = task->out_type == CONV_U8};
}

/* Subtracts one from each lane of `clamped` whose result is outside the type. */
INLINE shorts finish_shorts(const short_finish *how, shorts sums, shorts *clamped) {
    if (how->absolute)
        sums = (shorts)INTEGERS(abs_epi16)((integers)sums);
    if (how->has_bias)
        sums += how->bias;
    /* The product rounds a tie up, so a sum over an even quotient first steps down. */
    if (how->divisor % 2 == 0)
        sums += (sums & how->odd_bit) == 0;
    if (how->divisor > 1)
        sums = (shorts)INTEGERS(mulhrs_epi16)((integers)sums, (integers)how->reciprocal);
    if (!how->may_clamp || !how->is_u8)
        return sums;
    shorts positive = (shorts)INTEGERS(max_epi16)((integers)sums, (integers){0});
    shorts inside =
        (shorts)INTEGERS(min_epi16)((integers)positive, (integers)((shorts){0} + UINT8_MAX));
    *clamped += inside != sums;
    return inside;
}

INLINE void store_short_pair(const short_finish *how, const reals sums[2], char *out,
                             shorts *even_clamped, shorts *odd_clamped) {
    shorts even = finish_shorts(how, (shorts)sums[0], even_clamped);
    shorts odd = finish_shorts(how, (shorts)sums[1], odd_clamped);
    if (how->is_u8)
        store(out, (reals)(even | odd << 8));
    else
        store_in_turns(out, even, odd);
}

INLINE void store_shorts(const short_finish *how, const reals *sums, int64_t count, char *out,
                         shorts *clamped) {
    const int64_t size = how->is_u8 ? 1 : 2;
    for (; count >= VECTOR_BYTES; count -= VECTOR_BYTES, sums += 2, out += VECTOR_BYTES * size)
        store_short_pair(how, sums, out, clamped, clamped);
    if (count == 0)
        return;
    shorts places = (shorts)(lane_numbers() * 0x40004 + 0x20000); /* 0, 2, 4... */
    shorts outside[2] = {{0}, {0}}, padded[2];
    store_short_pair(how, sums, (char *)padded, &outside[0], &outside[1]);
    *clamped +=
        (outside[0] & (places < (int16_t)count)) + (outside[1] & (places + 1 < (int16_t)count));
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
