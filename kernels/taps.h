/* The weights of an unrolled kernel. Its build knows which positions of the filter have one, from
 * TAPS, and its last argument has their values. `position` is a constant wherever these are called.
 */

CONSTANT_ARRAY int tap_numbers[] = {TAPS};

#if TAPS_BY_VALUE
typedef struct tap_argument {
    real values[TAPS_BY_VALUE];
} tap_argument;
typedef const real *tap_list;
#define TAP_LIST(argument) (argument).values
#else
typedef CONSTANT real *tap_argument;
typedef CONSTANT real *tap_list;
#define TAP_LIST(argument) (argument)
#endif

DEVICE bool is_tap(int position) {
    return tap_numbers[position] >= 0;
}

DEVICE real tap_weight(tap_list weights, int position) {
    return weights[is_tap(position) ? tap_numbers[position] : 0];
}

/* Adds a position's share of RUN values to their sums. */
DEVICE void add_tap(tap_list weights, int position, const real *values, real *sums) {
    UNROLL
    for (int k = 0; k < RUN; k++)
        if (is_tap(position))
            sums[k] = fma(tap_weight(weights, position), values[k], sums[k]);
}

#if PRECISE
DEVICE double magnitude(double a, double b) {
    return hypot(a, b);
}
#else
/* Between these, a square neither overflows nor vanishes. */
#define LEAST_SQUARED 0x1p-50f
#define LARGEST_SQUARED 0x1p50f

DEVICE float plain_magnitude(float a, float b) {
    float squares = fma(a, a, b * b);
#if NVIDIA_ARCHITECTURE
    asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(squares)); /* right to a unit in the last position */
    return squares;
#else
    return sqrt(squares);
#endif
}

DEVICE float magnitude(float a, float b) {
    float larger = fmax(fabs(a), fabs(b));
    float unit = larger > LARGEST_SQUARED ? 0x1p80f : larger < LEAST_SQUARED ? 0x1p-90f : 1;
    float inverse = as_float(2 * as_uint(1.0f) - as_uint(unit));
    return plain_magnitude(a * inverse, b * inverse) * unit;
}
#endif
