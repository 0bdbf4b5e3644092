/* Transforms of 2, 3, 4, 5 and 8 points, on every lane at once. */
#ifndef CONV_CPU_FFT_SIMD_BUTTERFLIES_H
#define CONV_CPU_FFT_SIMD_BUTTERFLIES_H

#include "cpu/simd/vector.h"

enum { LARGEST_RADIX = 8 };

/* A complex number in each lane. */
typedef struct complexes {
    reals re, im;
} complexes;

INLINE complexes splat_complex(real re, real im) {
    return (complexes){re - (reals){0}, im - (reals){0}};
}

INLINE complexes plus(complexes a, complexes b) {
    return (complexes){a.re + b.re, a.im + b.im};
}

INLINE complexes minus(complexes a, complexes b) {
    return (complexes){a.re - b.re, a.im - b.im};
}

/* a + factor * b */
INLINE complexes plus_scaled(complexes a, real factor, complexes b) {
    return (complexes){a.re + factor * b.re, a.im + factor * b.im};
}

/* a + i * factor * b */
INLINE complexes plus_turned(complexes a, real factor, complexes b) {
    return (complexes){a.re - factor * b.im, a.im + factor * b.re};
}

/* a * b, or a times b's conjugate. */
INLINE complexes times(complexes a, complexes b, bool conjugate) {
    if (conjugate)
        return (complexes){a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
    return (complexes){a.re * b.re - a.im * b.im, a.im * b.re + a.re * b.im};
}

/* Below, `sign` is the exponent's: -1 forward and 1 backward. */

INLINE void butterfly_2(complexes *v) {
    complexes sum = plus(v[0], v[1]);
    v[1] = minus(v[0], v[1]);
    v[0] = sum;
}

INLINE void butterfly_3(complexes *v, real sign) {
    const real sine = (real)0.86602540378443864676; /* of a third of a turn */
    complexes sum = plus(v[1], v[2]), difference = minus(v[1], v[2]);
    complexes middle = plus_scaled(v[0], -0.5f, sum);
    v[0] = plus(v[0], sum);
    v[1] = plus_turned(middle, sign * sine, difference);
    v[2] = plus_turned(middle, -sign * sine, difference);
}

INLINE void butterfly_4(complexes *v, real sign) {
    complexes even_sum = plus(v[0], v[2]), even_difference = minus(v[0], v[2]);
    complexes odd_sum = plus(v[1], v[3]), odd_difference = minus(v[1], v[3]);
    v[0] = plus(even_sum, odd_sum);
    v[1] = plus_turned(even_difference, sign, odd_difference);
    v[2] = minus(even_sum, odd_sum);
    v[3] = plus_turned(even_difference, -sign, odd_difference);
}

INLINE void butterfly_5(complexes *v, real sign) {
    /* Of one and two fifths of a turn. */
    const real cosine_1 = (real)0.30901699437494742410, cosine_2 = (real)-0.80901699437494742410;
    const real sine_1 = (real)0.95105651629515357212, ratio = (real)0.61803398874989484820;
    complexes outer_sum = plus(v[1], v[4]), outer_difference = minus(v[1], v[4]);
    complexes inner_sum = plus(v[2], v[3]), inner_difference = minus(v[2], v[3]);
    complexes even_1 = plus_scaled(plus_scaled(v[0], cosine_1, outer_sum), cosine_2, inner_sum);
    complexes even_2 = plus_scaled(plus_scaled(v[0], cosine_2, outer_sum), cosine_1, inner_sum);
    complexes odd_1 =
        plus_scaled(outer_difference, ratio, inner_difference); /* ratio of the sines */
    complexes odd_2 = plus_scaled(inner_difference, -ratio, outer_difference);
    v[0] = plus(v[0], plus(outer_sum, inner_sum));
    v[1] = plus_turned(even_1, sign * sine_1, odd_1);
    v[4] = plus_turned(even_1, -sign * sine_1, odd_1);
    v[2] = plus_turned(even_2, -sign * sine_1, odd_2);
    v[3] = plus_turned(even_2, sign * sine_1, odd_2);
}

INLINE void butterfly_8(complexes *v, real sign) {
    const real root = (real)M_SQRT1_2;
    complexes even[4] = {v[0], v[2], v[4], v[6]}, odd[4] = {v[1], v[3], v[5], v[7]};
    butterfly_4(even, sign);
    butterfly_4(odd, sign);
    complexes first = plus_turned(odd[1], sign, odd[1]), third = plus_turned(odd[3], -sign, odd[3]);
    v[0] = plus(even[0], odd[0]);
    v[4] = minus(even[0], odd[0]);
    v[1] = plus_scaled(even[1], root, first);
    v[5] = plus_scaled(even[1], -root, first);
    v[2] = plus_turned(even[2], sign, odd[2]);
    v[6] = plus_turned(even[2], -sign, odd[2]);
    v[3] = plus_scaled(even[3], -root, third);
    v[7] = plus_scaled(even[3], root, third);
}

INLINE void butterfly(int radix, complexes *v, bool backward) {
    real sign = backward ? 1 : -1;
    if (radix == 2)
        butterfly_2(v);
    else if (radix == 3)
        butterfly_3(v, sign);
    else if (radix == 4)
        butterfly_4(v, sign);
    else if (radix == 5)
        butterfly_5(v, sign);
    else
        butterfly_8(v, sign);
}

#endif
