/* Transforms of 2, 3, 4, 5 and 8 points, on every lane at once. */
#ifndef CONV_CPU_FFT_SIMD_BUTTERFLIES_H
#define CONV_CPU_FFT_SIMD_BUTTERFLIES_H

#include "cpu/fft/simd/reals.h"

enum { LARGEST_RADIX = 8 };

/* A complex number in each lane. */
typedef struct pair {
    reals re, im;
} pair;

INLINE pair plus(pair a, pair b) {
    return (pair){a.re + b.re, a.im + b.im};
}

INLINE pair minus(pair a, pair b) {
    return (pair){a.re - b.re, a.im - b.im};
}

/* a + factor * b */
INLINE pair plus_scaled(pair a, real factor, pair b) {
    return (pair){a.re + factor * b.re, a.im + factor * b.im};
}

/* a + i * factor * b */
INLINE pair plus_turned(pair a, real factor, pair b) {
    return (pair){a.re - factor * b.im, a.im + factor * b.re};
}

/* a * b, or a times b's conjugate. */
INLINE pair times(pair a, pair b, bool conjugate) {
    if (conjugate)
        return (pair){a.re * b.re + a.im * b.im, a.im * b.re - a.re * b.im};
    return (pair){a.re * b.re - a.im * b.im, a.im * b.re + a.re * b.im};
}

/* Below, `sign` is the exponent's: -1 forward and 1 backward. */

INLINE void butterfly_2(pair *v) {
    pair sum = plus(v[0], v[1]);
    v[1] = minus(v[0], v[1]);
    v[0] = sum;
}

INLINE void butterfly_3(pair *v, real sign) {
    const real sine = (real)0.86602540378443864676; /* of a third of a turn */
    pair sum = plus(v[1], v[2]), difference = minus(v[1], v[2]);
    pair middle = plus_scaled(v[0], -0.5f, sum);
    v[0] = plus(v[0], sum);
    v[1] = plus_turned(middle, sign * sine, difference);
    v[2] = plus_turned(middle, -sign * sine, difference);
}

INLINE void butterfly_4(pair *v, real sign) {
    pair even_sum = plus(v[0], v[2]), even_difference = minus(v[0], v[2]);
    pair odd_sum = plus(v[1], v[3]), odd_difference = minus(v[1], v[3]);
    v[0] = plus(even_sum, odd_sum);
    v[1] = plus_turned(even_difference, sign, odd_difference);
    v[2] = minus(even_sum, odd_sum);
    v[3] = plus_turned(even_difference, -sign, odd_difference);
}

INLINE void butterfly_5(pair *v, real sign) {
    /* Of one and two fifths of a turn. */
    const real cosine_1 = (real)0.30901699437494742410, cosine_2 = (real)-0.80901699437494742410;
    const real sine_1 = (real)0.95105651629515357212, ratio = (real)0.61803398874989484820;
    pair outer_sum = plus(v[1], v[4]), outer_difference = minus(v[1], v[4]);
    pair inner_sum = plus(v[2], v[3]), inner_difference = minus(v[2], v[3]);
    pair even_1 = plus_scaled(plus_scaled(v[0], cosine_1, outer_sum), cosine_2, inner_sum);
    pair even_2 = plus_scaled(plus_scaled(v[0], cosine_2, outer_sum), cosine_1, inner_sum);
    pair odd_1 = plus_scaled(outer_difference, ratio, inner_difference); /* ratio of the sines */
    pair odd_2 = plus_scaled(inner_difference, -ratio, outer_difference);
    v[0] = plus(v[0], plus(outer_sum, inner_sum));
    v[1] = plus_turned(even_1, sign * sine_1, odd_1);
    v[4] = plus_turned(even_1, -sign * sine_1, odd_1);
    v[2] = plus_turned(even_2, -sign * sine_1, odd_2);
    v[3] = plus_turned(even_2, sign * sine_1, odd_2);
}

INLINE void butterfly_8(pair *v, real sign) {
    const real root = (real)M_SQRT1_2;
    pair even[4] = {v[0], v[2], v[4], v[6]}, odd[4] = {v[1], v[3], v[5], v[7]};
    butterfly_4(even, sign);
    butterfly_4(odd, sign);
    pair first = plus_turned(odd[1], sign, odd[1]), third = plus_turned(odd[3], -sign, odd[3]);
    v[0] = plus(even[0], odd[0]);
    v[4] = minus(even[0], odd[0]);
    v[1] = plus_scaled(even[1], root, first);
    v[5] = plus_scaled(even[1], -root, first);
    v[2] = plus_turned(even[2], sign, odd[2]);
    v[6] = plus_turned(even[2], -sign, odd[2]);
    v[3] = plus_scaled(even[3], -root, third);
    v[7] = plus_scaled(even[3], root, third);
}

INLINE void butterfly(int radix, pair *v, bool backward) {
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
