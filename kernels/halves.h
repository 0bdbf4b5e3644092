/* The two floats of 16 bits: IEEE 754's float16, and bfloat16, which is the upper half of a
 * float32. They are only stored; arithmetic is in float32. The host and the device both compile
 * this file.
 *
 * Rounding is half to even, and every NaN becomes HALF_NAN, as in NVIDIA's instructions. */
#ifndef CONV_KERNELS_HALVES_H
#define CONV_KERNELS_HALVES_H

#ifdef DEVICE
#define HALF_FUNCTION DEVICE
#else
#define HALF_FUNCTION static inline
#define NVIDIA_ARCHITECTURE 0
#endif

enum { HALF_SIGN = 0x8000, HALF_NAN = 0x7fff, F16_INFINITY = 0x7c00, F32_INFINITY = 0x7f800000 };

/* A float16 has 13 bits fewer of fraction than a float32, and its exponent's bias is 112 less. */
enum { F16_SHIFT = 13, F16_REBIAS = 112 << 23 };

typedef union float_bits {
    unsigned bits;
    float value;
} float_bits;

HALF_FUNCTION float bf16_value(unsigned short bits) {
    float_bits wide = {(unsigned)bits << 16};
    return wide.value;
}

HALF_FUNCTION unsigned short bf16_bits(float value) {
#if NVIDIA_ARCHITECTURE >= 80
    unsigned short bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    float_bits wide;
    wide.value = value;
    return value != value ? (unsigned)HALF_NAN : (wide.bits + 0x7fff + (wide.bits >> 16 & 1)) >> 16;
#endif
}

HALF_FUNCTION float f16_value(unsigned short bits) {
#if NVIDIA_ARCHITECTURE
    float value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
#else
    const int size = bits & ~HALF_SIGN;
    float_bits wide = {(unsigned)(size << F16_SHIFT) + (size < F16_INFINITY ? 1 : 2) * F16_REBIAS};
    float_bits subnormal;
    subnormal.value = (float)size * 0x1p-24f;
    wide.bits = (bits & F16_INFINITY ? wide.bits : subnormal.bits) | (unsigned)(bits - size) << 16;
    return wide.value;
#endif
}

HALF_FUNCTION unsigned short f16_bits(float value) {
#if NVIDIA_ARCHITECTURE
    unsigned short bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    return bits;
#else
    float_bits size;
    size.value = value;
    const unsigned sign = size.bits >> 16 & HALF_SIGN;
    size.bits &= 0x7fffffff;
    /* Just above a half, floats lie as far apart as subnormal float16s do. */
    float_bits subnormal;
    subnormal.value = size.value + 0.5f;
    unsigned normal = (size.bits - F16_REBIAS + 0xfff + (size.bits >> F16_SHIFT & 1)) >> F16_SHIFT;
    normal = normal < F16_INFINITY ? normal : (unsigned)F16_INFINITY;
    unsigned bits = size.bits < F16_REBIAS + (1 << 23) ? subnormal.bits & 0xffff : normal;
    return size.bits > F32_INFINITY ? (unsigned)HALF_NAN : sign | bits;
#endif
}

#endif
