/* Vectors of any width, in the compiler's own types. Define VECTOR_BYTES first, and DOUBLES for
 * float64. */
#ifndef CONV_CPU_SIMD_VECTOR_H
#define CONV_CPU_SIMD_VECTOR_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#elif defined __aarch64__
#include <arm_neon.h>
#endif

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define UNROLL_BY_FOUR _Pragma("GCC unroll 4")
#define FOR_EACH_BELOW(index, count)                                                               \
    UNROLL                                                                                         \
    for (int64_t index = 0; (index) < (count); (index)++)

#ifdef DOUBLES
typedef double real;
typedef int64_t lane_bits;
typedef uint64_t word;
#define MAGNITUDE_BITS INT64_MAX
#define BY_PRECISION(for_floats, for_doubles) for_doubles
#else
typedef float real;
typedef int32_t lane_bits;
typedef uint32_t word;
#define MAGNITUDE_BITS INT32_MAX
#define BY_PRECISION(for_floats, for_doubles) for_floats
#endif

enum { IN_DOUBLES = BY_PRECISION(false, true) };
enum { LANES = VECTOR_BYTES / sizeof(real), WORD_BITS = 8 * sizeof(word) };

typedef real reals __attribute__((vector_size(VECTOR_BYTES)));
typedef real unaligned_reals __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));
typedef lane_bits ints __attribute__((vector_size(VECTOR_BYTES)));
typedef word words __attribute__((vector_size(VECTOR_BYTES)));

INLINE reals load(const void *from) {
    return *(const unaligned_reals *)from;
}

INLINE void store(void *to, reals value) {
    *(unaligned_reals *)to = value;
}

/* Keeps the compiler from loading a vector again for each use. */
INLINE reals in_register(reals value) {
#ifdef __x86_64__
    __asm__("" : "+v"(value));
#endif
    return value;
}

/* Keeps the bits, which may be a pair of integers. */
INLINE reals splat(real value) {
    lane_bits bits;
    memcpy(&bits, &value, sizeof bits);
    return (reals)((ints){0} + bits);
}

/* `mask` is a comparison's result: all ones or all zeros in each lane. */
INLINE reals choose(ints mask, reals if_set, reals if_clear) {
    return (reals)((mask & (ints)if_set) | (~mask & (ints)if_clear));
}

INLINE reals only_where(ints mask, reals value) {
    return (reals)(mask & (ints)value);
}

INLINE reals magnitude(reals value) {
    return (reals)((ints)value & MAGNITUDE_BITS);
}

INLINE ints lane_numbers(void) {
    ints numbers = {0};
    UNROLL
    for (int lane = 0; lane < LANES; lane++)
        numbers[lane] = lane;
    return numbers;
}

INLINE int64_t lane_total(ints value) {
    int64_t total = 0;
    for (int lane = 0; lane < LANES; lane++)
        total += value[lane];
    return total;
}

/* Neither may be NaN. */
INLINE reals larger(reals a, reals b) {
#if VECTOR_BYTES == 64
    return BY_PRECISION(_mm512_max_ps, _mm512_max_pd)(a, b);
#elif VECTOR_BYTES == 32
    return BY_PRECISION(_mm256_max_ps, _mm256_max_pd)(a, b);
#elif defined __x86_64__
    return BY_PRECISION(_mm_max_ps, _mm_max_pd)(a, b);
#elif defined __aarch64__
    return BY_PRECISION(vmaxq_f32, vmaxq_f64)(a, b);
#else
    return choose(a > b, a, b);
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
    const reals whole = splat(1 / BY_PRECISION(FLT_EPSILON, DBL_EPSILON));
    reals shift = (reals)(((words)value ^ (words)magnitude(value)) | (words)whole);
    return choose(magnitude(value) < whole, value + shift - shift, value);
}

/* Lane k is lane sources[k] of `a` and `b` end to end. The sources are constants. */
INLINE reals shuffled(reals a, reals b, words sources) {
#ifdef __clang__
    return choose(sources < LANES, __builtin_shufflevector(a, sources),
                  __builtin_shufflevector(b, sources));
#else
    return __builtin_shuffle(a, b, sources);
#endif
}

#endif
