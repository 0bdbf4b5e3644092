/* Elementary functions from additions, multiplications, divisions and a real's bits alone. They
 * have no branches, so a loop over one becomes vector code, and every device gives the same bits.
 *
 * Each brings its argument into a short interval, and sums a Taylor series there. The error is a
 * few units in the last place. */

#undef REAL
#undef FRACTION_BITS
#undef EXPONENT_BIAS
#if PRECISE
#define REAL(number) number
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
typedef uint64_t real_word;
#else
#define REAL(number) number##f
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
typedef uint real_word;
#endif

#define NOT_A_NUMBER ((real)as_float(0x7fc00000))
#define REAL_INFINITY ((real)as_float(0x7f800000))
#define SIGN_BIT ((real_word)1 << (8 * sizeof(real) - 1))

/* Adding this leaves no room for a fraction, and puts the whole number in the lowest bits. */
#define WHOLE_SHIFT ((real)((real_word)3 << (FRACTION_BITS - 1)))

/* The first has so few bits that its product with an exponent is exact. */
#define LN2_HIGH (PRECISE ? REAL(0.6931471803691238) : REAL(0x1.62ep-1))
#define LN2_LOW (PRECISE ? REAL(1.9082149292705877e-10) : REAL(3.194618329871446e-05))

typedef union real_or_word {
    real value;
    real_word bits;
} real_or_word;

DEVICE real_word bits_of(real value) {
    real_or_word both;
    both.value = value;
    return both.bits;
}

DEVICE real real_of(real_word bits) {
    real_or_word both;
    both.bits = bits;
    return both.value;
}

DEVICE real with_sign_flipped(real value, real_word sign) {
    return real_of(bits_of(value) ^ (sign & SIGN_BIT));
}

DEVICE real nearest_whole(real value) {
    return select_real(fabs(value) < WHOLE_SHIFT / 3, value + WHOLE_SHIFT - WHOLE_SHIFT, value);
}

DEVICE real larger_size(real size, real other) {
    return select_real(fabs(other) > size, fabs(other), size);
}

/* A power of two brings the largest near 1, where no square overflows or vanishes. */
DEVICE real hypot_of_three(real a, real b, real c) {
    const real least = real_of((real_word)1 << FRACTION_BITS), most = 1 / least;
    const real largest = larger_size(larger_size(larger_size(least, a), b), c);
    const real_word unit =
        bits_of(select_real(largest < most, largest, most)) >> FRACTION_BITS << FRACTION_BITS;
    const real scale = real_of(2 * bits_of(1) - unit), x = a * scale, y = b * scale, z = c * scale;
    return sqrt(x * x + y * y + z * z) * real_of(unit);
}

/* The sum of x^k / (first + step * k)! over k below `count`. The table is written out, since not
 * every compiler would work it out before the run. */
DEVICE real factorial_series(real x, int first, int step, int count) {
#define OVER(factorial) (1 / (real)(factorial))
    const real inverses[] = {OVER(1),
                             OVER(1),
                             OVER(2),
                             OVER(6),
                             OVER(24),
                             OVER(120),
                             OVER(720),
                             OVER(5040),
                             OVER(40320),
                             OVER(362880),
                             OVER(3628800),
                             OVER(39916800),
                             OVER(479001600),
                             OVER(6227020800),
                             OVER(87178291200),
                             OVER(1307674368000),
                             OVER(20922789888000),
                             OVER(355687428096000)};
    real sum = inverses[first + step * (count - 1)];
    UNROLL
    for (int k = count - 2; k >= 0; k--)
        sum = sum * x + inverses[first + step * k];
    return sum;
}

/* The sum of x^k / (2 k + 3) over k below `count`. */
DEVICE real odd_series(real x, int count) {
    real sum = 1 / (real)(2 * count + 1);
    UNROLL
    for (int k = count - 2; k >= 0; k--)
        sum = sum * x + 1 / (real)(2 * k + 3);
    return sum;
}

DEVICE real power_of_two(real whole) {
    return real_of(bits_of(whole + (WHOLE_SHIFT + EXPONENT_BIAS)) << FRACTION_BITS);
}

/* e^x = 2^n e^r. The power of two comes in halves, of which neither overflows. */
DEVICE real exponential(real x) {
    const real limit = PRECISE ? 760 : 110;
    x = select_real(x > limit, limit, select_real(x < -limit, -limit, x));
    const real n = x * REAL(1.4426950408889634) + WHOLE_SHIFT - WHOLE_SHIFT;
    const real part = n * REAL(0.5) + WHOLE_SHIFT - WHOLE_SHIFT, r = x - n * LN2_HIGH - n * LN2_LOW;
    const real near_one = factorial_series(r, 1, 1, PRECISE ? 13 : 7) * r + 1;
    return near_one * power_of_two(part) * power_of_two(n - part);
}

/* x = 2^n m, with m within sqrt(2) of 1, and log m = 2 atanh((m - 1) / (m + 1)). */
DEVICE real logarithm(real x) {
    const real_word one = bits_of(1), least = bits_of(REAL(0.70710678118654752));
    const bool is_tiny = x < REAL(0x1p-100);
    const real_word shifted = bits_of(x * select_real(is_tiny, REAL(0x1p64), 1)) + (one - least);
    const real n = real_of(bits_of(WHOLE_SHIFT) | shifted >> FRACTION_BITS) -
                   (WHOLE_SHIFT + EXPONENT_BIAS) - select_real(is_tiny, 64, 0);
    const real m = real_of((shifted & (((real_word)1 << FRACTION_BITS) - 1)) + least);
    const real s = (m - 1) / (m + 1), twice = s + s;
    const real found =
        n * LN2_HIGH +
        (twice + (twice * (s * s) * odd_series(s * s, PRECISE ? 10 : 4) + n * LN2_LOW));
    const real special = select_real(x == 0, -REAL_INFINITY, select_real(x < 0, NOT_A_NUMBER, x));
    return select_real((x > 0) & (x < REAL_INFINITY), found, special);
}

/* The error grows with the result's logarithm. */
DEVICE real raised(real base, real exponent) {
    const real size = select_real((fabs(base) == 1) | (exponent == 0), 1,
                                  exponential(exponent * logarithm(fabs(base))));
    const real halved = fabs(exponent) * REAL(0.5);
    const real if_negative = select_real(nearest_whole(halved) == halved, size, -size);
    const bool is_whole = nearest_whole(exponent) == exponent;
    return select_real(base < 0, select_real(is_whole, if_negative, NOT_A_NUMBER), size);
}

/* Mirrors bring the point under the diagonal, and a turn by 45 degrees to within half of that. */
DEVICE real arctangent(real y, real x) {
    const real quarter = REAL(0.78539816339744831);
    const bool is_steep = fabs(y) > fabs(x);
    const real low = select_real(is_steep, fabs(x), fabs(y));
    const real high = select_real(is_steep, fabs(y), fabs(x));
    const bool turns = (low > high * REAL(0.41421356237309505)) | ((low == high) & (high > 0));
    const real half_low = low * REAL(0.5), half_high = high * REAL(0.5);
    const real slope = select_real(turns, half_low - half_high, low) /
                       select_real(turns, half_low + half_high, high);
    const real t = select_real(low == high, 0, slope), square = -(t * t);
    real angle =
        select_real(turns, quarter, 0) + (t * square * odd_series(square, PRECISE ? 19 : 8) + t);
    angle = select_real(is_steep, 2 * quarter - angle, angle);
    angle = select_real(with_sign_flipped(1, bits_of(x)) < 0, 4 * quarter - angle, angle);
    return with_sign_flipped(angle, bits_of(y));
}

/* The sine of x plus so many right angles. Past 10^5 in float32, the error is that of rounding x.
 */
DEVICE real sine(real x, int right_angles) {
    const real rounded = x * REAL(0.63661977236758134) + WHOLE_SHIFT, n = rounded - WHOLE_SHIFT;
    real r = x - n * (PRECISE ? REAL(1.5707963267341256) : REAL(0x1.92p0));
    r -= n * (PRECISE ? REAL(6.077100506303966e-11) : REAL(0x1.fap-12));
    r -= n * (PRECISE ? REAL(2.0222662487959506e-21) : REAL(1.2675907950567313e-6));
    r = select_real(r > 1, 1, select_real(r < -1, -1, r));
    const real square = -(r * r);
    const real odd = r * square * factorial_series(square, 3, 2, PRECISE ? 8 : 4) + r;
    const real even = square * factorial_series(square, 2, 2, PRECISE ? 8 : 4) + 1;
    const real_word quadrant = bits_of(rounded) + (real_word)right_angles;
    const bool is_even = with_sign_flipped(1, quadrant << (8 * sizeof(real) - 1)) < 0;
    return with_sign_flipped(select_real(is_even, even, odd), quadrant << (8 * sizeof(real) - 2));
}
