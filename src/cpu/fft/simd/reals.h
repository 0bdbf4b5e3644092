/* Vectors of the transform's arithmetic. Define VECTOR_BYTES and PRECISE first. */
#ifndef CONV_CPU_FFT_SIMD_REALS_H
#define CONV_CPU_FFT_SIMD_REALS_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")

#if PRECISE
typedef double real;
typedef uint64_t word;
#define BY_PRECISION(single, precise) precise
#else
typedef float real;
typedef uint32_t word;
#define BY_PRECISION(single, precise) single
#endif

enum { LANES = VECTOR_BYTES / sizeof(real), WORD_BITS = 8 * sizeof(word) };

typedef real reals __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef word words __attribute__((vector_size(VECTOR_BYTES), may_alias));
typedef real unaligned_reals __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

INLINE reals reals_at(const void *from) {
    return *(const unaligned_reals *)from;
}

INLINE words words_at(const word *from) {
    return (words)reals_at(from);
}

INLINE reals every_lane(real value) {
    return value - (reals){0};
}

/* A mask is a comparison's result: all ones or all zeros in each lane. */
INLINE reals only_where(words mask, reals value) {
    return (reals)(mask & (words)value);
}

INLINE reals either(words mask, reals if_set, reals if_clear) {
    return (reals)((mask & (words)if_set) | (~mask & (words)if_clear));
}

INLINE reals sizes_of(reals value) {
    return (reals)((words)value & (~(word)0 >> 1));
}

INLINE words lane_indices(void) {
    words indices = {0};
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        indices[lane] = lane;
    return indices;
}

/* Neither may be NaN. */
INLINE reals larger(reals a, reals b) {
#if VECTOR_BYTES == 64
    return BY_PRECISION(_mm512_max_ps, _mm512_max_pd)(a, b);
#elif VECTOR_BYTES == 32
    return BY_PRECISION(_mm256_max_ps, _mm256_max_pd)(a, b);
#elif defined __x86_64__
    return BY_PRECISION(_mm_max_ps, _mm_max_pd)(a, b);
#else
    return either((words)(a > b), a, b);
#endif
}

INLINE bool any_bit(words bits) {
#if VECTOR_BYTES == 64
    return _mm512_test_epi32_mask((__m512i)bits, (__m512i)bits);
#elif VECTOR_BYTES == 32
    return !_mm256_testz_si256((__m256i)bits, (__m256i)bits);
#else
    typedef uint64_t two_words __attribute__((vector_size(VECTOR_BYTES)));
    return ((two_words)bits)[0] | ((two_words)bits)[1];
#endif
}

/* From 1 / epsilon on a real has no fraction, so adding that much rounds it away. */
INLINE reals nearest_whole(reals value) {
    const reals whole = every_lane(1 / BY_PRECISION(FLT_EPSILON, DBL_EPSILON));
    reals shift = (reals)(((words)value ^ (words)sizes_of(value)) | (words)whole);
    return either((words)(sizes_of(value) < whole), value + shift - shift, value);
}

/* Lane k is lane sources[k] of `a` and `b` end to end. The sources are constants. */
INLINE reals shuffled(reals a, reals b, words sources) {
#ifdef __clang__
    reals result = a;
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        result[lane] = sources[lane] < LANES ? a[sources[lane] % LANES] : b[sources[lane] % LANES];
    return result;
#else
    return __builtin_shuffle(a, b, sources);
#endif
}

#endif
