/* Copying rows and storing them. */
#ifndef CONV_CPU_SIMD_ROWS_H
#define CONV_CPU_SIMD_ROWS_H

#include <math.h>

#include "cpu/simd/primitives.h"

/* So many lanes, and zeros in the others. Neither touches memory past the count. */
INLINE reals load_first(const void *from, int64_t count) {
#if VECTOR_BYTES == 64
    return REALS(maskz_loadu)((1u << count) - 1, from);
#elif VECTOR_BYTES == 32
    return REALS(maskload)(from, (__m256i)(lane_numbers() < (lane_bits)count));
#else
    reals value = {0};
    FOR_EACH_BELOW(k, LANES) value[k] = k < count ? ((const real *)from)[k] : 0;
    return value;
#endif
}

INLINE void store_first(void *to, reals value, int64_t count) {
#if VECTOR_BYTES == 64
    if (count > 0) /* even an empty store would fetch its line */
        REALS(mask_storeu)(to, (1u << count) - 1, value);
#else
    FOR_EACH_BELOW(k, LANES) {
        if (k < count)
            ((real *)to)[k] = value[k];
    }
#endif
}

/* Less than a vector. */
INLINE void copy_few_bytes(const void *from, int64_t bytes, void *to) {
#if VECTOR_BYTES == 64
    const uint64_t mask = (UINT64_C(1) << bytes) - 1;
    _mm512_mask_storeu_epi8(to, mask, _mm512_maskz_loadu_epi8(mask, from));
#else
    memcpy(to, from, (size_t)bytes);
#endif
}

/* At the length of a strip's row memcpy() turns to a string instruction, which some processors
 * run at a fraction of this speed. */
static inline void copy_bytes(const void *from, int64_t bytes, void *to) {
    const int64_t size = sizeof(reals);
    if (bytes < size) {
        copy_few_bytes(from, bytes, to);
        return;
    }
    /* The first and last vectors overlap the others, whose stores are aligned. */
    store(to, load(from));
    for (int64_t at = (int64_t)(-(uintptr_t)to % size); at + size <= bytes; at += size)
        store((char *)to + at, load((const char *)from + at));
    store((char *)to + bytes - size, load((const char *)from + bytes - size));
}

/* Calls the function with the type as a constant, for load_as(), and then the other arguments. */
#define FOR_SAMPLE_TYPE(type, function, ...)                                                       \
    (IN_DOUBLES || (type) == CONV_F32 ? function(CONV_F32, __VA_ARGS__)                            \
     : (type) == CONV_U8              ? function(CONV_U8, __VA_ARGS__)                             \
     : (type) == CONV_U16             ? function(CONV_U16, __VA_ARGS__)                            \
                                      : function(CONV_I16, __VA_ARGS__))

#ifdef DOUBLES
INLINE reals load_as(conv_type type, const void *row, int64_t x) {
    (void)type;
    return load((const real *)row + x);
}

static int64_t store_rows(const void *sums, int64_t stride, const output_rows *shared) {
    const output_rows to = *shared; /* these are copies, which the stores cannot alias */
    const problem problem = *to.problem;
    for (int64_t row = 0; row < to.rows; row++) {
        const real *from = (const real *)((const char *)sums + row * stride);
        real *out = (real *)(to.out + row * to.out_stride);
        for (int64_t x = 0; x < to.samples; x += LANES) {
            reals values = load(from + x);
            values = finish_colour(&problem, round_to_one(values, to.ones_margin));
            values = choose(magnitude(values) <= INFINITY, values, splat(NAN));
            if (x + LANES <= to.samples)
                store(out + x, values);
            else
                copy_few_bytes(&values, (to.samples - x) * (int64_t)sizeof(real), out + x);
        }
    }
    return 0;
}
#else
#include "cpu/simd/samples.h"
#endif

#endif
