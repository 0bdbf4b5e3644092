/* Transforms along one axis of an array of vectors, in place and with no shuffles.
 *
 * Forward passes leave the frequencies in digit-reversed order, and backward ones take them so. A
 * convolution never needs them sorted. */
#ifndef CONV_CPU_FFT_SIMD_PASSES_H
#define CONV_CPU_FFT_SIMD_PASSES_H

#include "cpu/fft/simd/butterflies.h"

enum { MOST_PASSES = 24 };

/* Splits blocks of radix * part points into `radix` blocks of `part`. */
typedef struct pass {
    int radix;
    int64_t part;
    int64_t stride, batch; /* vectors from one point to the next, and those that each point has */
    const real *twiddles;  /* for each point in a part, radix - 1 complex numbers */
} pass;

typedef struct pass_list {
    int count;
    pass each[MOST_PASSES];
} pass_list;

static inline int64_t pass_block(const pass *pass) {
    return pass->radix * pass->part * pass->stride;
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

/* Adds the passes that split `length` points down to blocks of `left`. Their twiddles take under
 * 2 * length reals; returns the end of them. */
static real *add_passes(pass_list *list, int64_t length, int64_t left, int64_t stride,
                        int64_t batch, real *twiddles) {
    while (length > left) {
        int radix = next_radix(length / left);
        list->each[list->count++] = (pass){radix, length / radix, stride, batch, twiddles};
        for (int64_t point = 0; point < length / radix; point++)
            for (int leg = 1; leg < radix; leg++, twiddles += 2)
                set_root(point * leg, length, twiddles, twiddles + 1);
        length /= radix;
    }
    return twiddles;
}

/* The frequency that the forward passes leave at a point. */
static int64_t frequency_at(const pass_list *list, int64_t point) {
    int64_t frequency = 0;
    for (int k = list->count - 1; k >= 0; k--)
        frequency =
            frequency * list->each[k].radix + point / list->each[k].part % list->each[k].radix;
    return frequency;
}

INLINE complexes twiddled(complexes value, const real *twiddles, int64_t leg, bool backward) {
    if (leg == 0)
        return value;
    return times(value, splat_complex(twiddles[2 * leg - 2], twiddles[2 * leg - 1]), backward);
}

INLINE void join_legs(int radix, bool backward, bool twiddles_matter, complexes *at, int64_t apart,
                      const real *twiddles) {
    complexes v[LARGEST_RADIX];
    UNROLL
    for (int leg = 0; leg < radix; leg++) {
        complexes value = {at[leg * apart].re, at[leg * apart].im};
        v[leg] = backward && twiddles_matter ? twiddled(value, twiddles, leg, true) : value;
    }
    butterfly(radix, v, backward);
    UNROLL
    for (int leg = 0; leg < radix; leg++) {
        complexes value =
            backward || !twiddles_matter ? v[leg] : twiddled(v[leg], twiddles, leg, false);
        at[leg * apart].re = value.re;
        at[leg * apart].im = value.im;
    }
}

INLINE void run_radix(int radix, bool backward, const pass *shared, complexes *data, int64_t size) {
    const pass pass = *shared;
    const int64_t apart = pass.part * pass.stride;
    for (complexes *block = data; block < data + size; block += radix * apart) {
        for (int64_t k = 0; k < pass.batch; k++)
            join_legs(radix, backward, false, block + k, apart, NULL);
        complexes *at = block + pass.stride;
        const real *twiddles = pass.twiddles + INT64_C(2) * (radix - 1);
        for (int64_t left = (pass.part - 1) * pass.batch, k = 0; left > 0; left--) {
            join_legs(radix, backward, true, at + k, apart, twiddles);
            if (++k == pass.batch) {
                k = 0;
                at += pass.stride;
                twiddles += INT64_C(2) * (radix - 1);
            }
        }
    }
}

INLINE void run_pass(bool backward, const pass *pass, complexes *data, int64_t size) {
    if (pass->radix == 8)
        run_radix(8, backward, pass, data, size);
    else if (pass->radix == 5)
        run_radix(5, backward, pass, data, size);
    else if (pass->radix == 4)
        run_radix(4, backward, pass, data, size);
    else if (pass->radix == 3)
        run_radix(3, backward, pass, data, size);
    else
        run_radix(2, backward, pass, data, size);
}

/* Passes `first` to `end - 1`, on the blocks in `size` vectors. */
static __attribute__((noinline)) void run_forward(const pass_list *list, int first, int end,
                                                  complexes *data, int64_t size) {
    for (int k = first; k < end; k++)
        run_pass(false, &list->each[k], data, size);
}

static __attribute__((noinline)) void run_backward(const pass_list *list, int first, int end,
                                                   complexes *data, int64_t size) {
    for (int k = end - 1; k >= first; k--)
        run_pass(true, &list->each[k], data, size);
}

#endif
