/* Transforms along one axis of an array of vectors, in place and with no shuffles.
 *
 * Forward passes leave the frequencies in digit-reversed order, and backward ones take them so. A
 * convolution never needs them sorted. */
#ifndef CONV_CPU_FFT_SIMD_PASSES_H
#define CONV_CPU_FFT_SIMD_PASSES_H

#include "cpu/fft/simd/butterflies.h"

enum { MOST_PASSES = 24 };

/* Splits blocks of radix * part places into `radix` blocks of `part`. */
typedef struct pass {
    int radix;
    int64_t part;
    int64_t stride, abreast; /* pairs from one place to the next, and those that each place has */
    const real *twiddles;    /* for each place in a part, radix - 1 complex numbers */
} pass;

typedef struct pass_list {
    int count;
    pass each[MOST_PASSES];
} pass_list;

static inline int64_t pass_block(const pass *step) {
    return step->radix * step->part * step->stride;
}

/* Sets a complex number to exp(-2 pi i turns / whole). */
static void set_root(int64_t turns, int64_t whole, real *re, real *im) {
    int64_t nearest = (turns + whole / 2) % whole - whole / 2;
    double angle = -2 * M_PI * (double)nearest / (double)whole;
    *re = (real)cos(angle);
    *im = (real)sin(angle);
}

static int next_radix(int64_t length) {
    if (length % 8 == 0 && length % 32 != 16)
        return 8;
    return length % 4 == 0 ? 4 : length % 5 == 0 ? 5 : length % 3 == 0 ? 3 : 2;
}

/* Adds the passes that split `length` places down to blocks of `left`. Their twiddles take under
 * 2 * length reals; returns the end of them. */
static real *add_passes(pass_list *list, int64_t length, int64_t left, int64_t stride,
                        int64_t abreast, real *twiddles) {
    while (length > left) {
        int radix = next_radix(length / left);
        list->each[list->count++] = (pass){radix, length / radix, stride, abreast, twiddles};
        for (int64_t place = 0; place < length / radix; place++)
            for (int leg = 1; leg < radix; leg++, twiddles += 2)
                set_root(place * leg, length, twiddles, twiddles + 1);
        length /= radix;
    }
    return twiddles;
}

/* The frequency that the forward passes leave at a place. */
static int64_t frequency_at(const pass_list *list, int64_t place) {
    int64_t frequency = 0;
    for (int k = list->count - 1; k >= 0; k--)
        frequency =
            frequency * list->each[k].radix + place / list->each[k].part % list->each[k].radix;
    return frequency;
}

INLINE pair twiddled(pair value, const real *twiddles, int64_t leg, bool backward) {
    if (leg == 0)
        return value;
    pair twiddle = {every_lane(twiddles[2 * leg - 2]), every_lane(twiddles[2 * leg - 1])};
    return times(value, twiddle, backward);
}

INLINE void join_legs(int radix, bool backward, bool twiddles_matter, pair *at, int64_t apart,
                      const real *twiddles) {
    pair v[LARGEST_RADIX];
    UNROLL
    for (int leg = 0; leg < radix; leg++) {
        pair value = {at[leg * apart].re, at[leg * apart].im};
        v[leg] = backward && twiddles_matter ? twiddled(value, twiddles, leg, true) : value;
    }
    butterfly(radix, v, backward);
    UNROLL
    for (int leg = 0; leg < radix; leg++) {
        pair value = backward || !twiddles_matter ? v[leg] : twiddled(v[leg], twiddles, leg, false);
        at[leg * apart].re = value.re;
        at[leg * apart].im = value.im;
    }
}

INLINE void run_radix(int radix, bool backward, const pass *shared, pair *data, int64_t size) {
    const pass step = *shared;
    const int64_t apart = step.part * step.stride;
    for (pair *block = data; block < data + size; block += radix * apart) {
        for (int64_t k = 0; k < step.abreast; k++)
            join_legs(radix, backward, false, block + k, apart, NULL);
        pair *at = block + step.stride;
        const real *twiddles = step.twiddles + INT64_C(2) * (radix - 1);
        for (int64_t left = (step.part - 1) * step.abreast, k = 0; left > 0; left--) {
            join_legs(radix, backward, true, at + k, apart, twiddles);
            if (++k == step.abreast) {
                k = 0;
                at += step.stride;
                twiddles += INT64_C(2) * (radix - 1);
            }
        }
    }
}

INLINE void run_pass(bool backward, const pass *step, pair *data, int64_t size) {
    if (step->radix == 8)
        run_radix(8, backward, step, data, size);
    else if (step->radix == 5)
        run_radix(5, backward, step, data, size);
    else if (step->radix == 4)
        run_radix(4, backward, step, data, size);
    else if (step->radix == 3)
        run_radix(3, backward, step, data, size);
    else
        run_radix(2, backward, step, data, size);
}

/* Passes `first` to `end - 1`, on the blocks in `size` pairs. */
static __attribute__((noinline)) void run_forward(const pass_list *list, int first, int end,
                                                  pair *data, int64_t size) {
    for (int k = first; k < end; k++)
        run_pass(false, &list->each[k], data, size);
}

static __attribute__((noinline)) void run_backward(const pass_list *list, int first, int end,
                                                   pair *data, int64_t size) {
    for (int k = end - 1; k >= first; k--)
        run_pass(true, &list->each[k], data, size);
}

#endif
