/* The baseline's primitives on 64-bit Arm. */
#ifndef CONV_CPU_SIMD_NEON_H
#define CONV_CPU_SIMD_NEON_H

#define LEVEL_NAME "NEON"
#define REGISTERS 32
#define SPLATS_FROM_MEMORY false /* they can, but taller columns spill their sums */

#define REALS(name) BY_PRECISION(v##name##q_f32, v##name##q_f64)

#include "cpu/simd/primitives.h"

INLINE reals multiply_add(reals a, reals b, reals c) {
    return REALS(fma)(c, a, b);
}

/* Left to itself, GCC loads ahead until it has no room for a tile's sums. */
INLINE reals accumulate_product(reals a, reals b, reals c) {
    c = multiply_add(a, b, c);
#ifndef __clang__
    __asm__ volatile("" : "+w"(c));
#endif
    return c;
}

INLINE reals square_root(reals value) {
    return REALS(sqrt)(value);
}

INLINE reals ordinary_square_root(reals value) {
    return square_root(value);
}

INLINE bool all_within(reals value, real lowest, real highest) {
    return vminvq_u32((uint32x4_t)((value >= lowest) & (value <= highest)));
}

INLINE reals interleave(reals a, reals b, int half) {
    return half ? REALS(zip2)(a, b) : REALS(zip1)(a, b);
}

#ifndef DOUBLES

/* The conversion would make 0 of a NaN, which this maximum replaces. */
INLINE ints round_to_ints(reals value) {
    return vcvtnq_s32_f32(vmaxnmq_f32(value, splat(-0x1p21f)));
}

INLINE reals at_most(reals value, reals limit) {
    return vminq_f32(value, limit);
}

INLINE reals multiply_add_words(reals a, reals b, reals c) {
    ints low = vmull_s16(vget_low_s16((shorts)a), vget_low_s16((shorts)b));
    return (reals)((ints)c + vpaddq_s32(low, vmull_high_s16((shorts)a, (shorts)b)));
}

INLINE ints load_bytes(const uint8_t *from) {
    uint32_t four;
    memcpy(&four, from, sizeof four);
    return (ints)vmovl_u16(vget_low_u16(vmovl_u8((uint8x8_t)vdup_n_u32(four))));
}

INLINE ints load_pairs(const uint8_t *from, int spacing) {
    return vsliq_n_s32(load_bytes(from), load_bytes(from + spacing), 16);
}

INLINE reals load_u8(const uint8_t *from) {
    return vcvtq_f32_s32(load_bytes(from));
}

INLINE ints load_u16(const uint16_t *from) {
    return (ints)vmovl_u16(vld1_u16(from));
}

INLINE shorts pack_u16(const ints values[2]) {
    return (shorts)vqmovun_high_s32(vqmovun_s32(values[0]), values[1]);
}

INLINE void store_u8(uint8_t *to, const ints values[4]) {
    uint8x8_t low = vqmovn_u16((uint16x8_t)pack_u16(values));
    vst1q_u8(to, vqmovn_high_u16(low, (uint16x8_t)pack_u16(values + 2)));
}

INLINE reals last_of_two(reals value) {
    return vtrn2q_f32(value, value);
}

INLINE reals last_of_four(reals value) {
    return vdupq_laneq_f32(value, 3);
}

#endif

#endif
