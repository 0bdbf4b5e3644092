#include <immintrin.h>

#define LEVEL avx512_level
#define LEVEL_IN_DOUBLES avx512_doubles
#define LEVEL_NAME "AVX-512"
#define STEP_NS 0.26
#define PAIR_STEPS 1.1
#define VECTOR_BYTES 64
#define RANK 2
#define TILE_VECTORS 8

#include "cpu/simd/vector.h"

INLINE reals multiply_add(reals a, reals b, reals c) {
    return BY_WIDTH(_mm512_fmadd_ps, _mm512_fmadd_pd)(a, b, c);
}

#ifndef DOUBLES

INLINE ints round_to_ints(reals value) {
    return (ints)_mm512_cvtps_epi32(value);
}

INLINE reals at_most(reals value, reals limit) {
    return _mm512_min_ps(limit, value);
}

/* Around the intrinsic GCC copies each sum to another register and back, and runs out of them.
 * Nothing else here needs VNNI: see level_can_filter_pairs(). */
INLINE reals multiply_add_pairs(reals a, reals b, reals c) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
}

INLINE ints load_bytes(const uint8_t *from) {
    return (ints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE ints load_pairs(const uint8_t *from, int step) {
    return load_bytes(from) | load_bytes(from + step) << 16;
}

INLINE reals load_u8(const uint8_t *from) {
    return __builtin_convertvector(load_bytes(from), reals);
}

INLINE reals load_u16(const uint16_t *from) {
    return _mm512_cvtepi32_ps(_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from)));
}

/* Packing works within each 128-bit quarter, and a permutation puts the pieces back in order. */
INLINE void store_u8(uint8_t *to, const ints values[4]) {
    __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32((__m512i)values[0], (__m512i)values[1]),
                                        _mm512_packs_epi32((__m512i)values[2], (__m512i)values[3]));
    ints sources = (lane_numbers() & 3) * 4 + (lane_numbers() >> 2);
    store(to, (reals)_mm512_permutexvar_epi32((__m512i)sources, bytes));
}

INLINE void store_u16(uint16_t *to, const ints values[2]) {
    __m512i words = _mm512_packus_epi32((__m512i)values[0], (__m512i)values[1]);
    store(to, (reals)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), words));
}

INLINE reals last_of_two(reals value) {
    return _mm512_movehdup_ps(value);
}

INLINE reals last_of_four(reals value) {
    return _mm512_permute_ps(value, _MM_SHUFFLE(3, 3, 3, 3));
}

#endif

#include "cpu/simd/table.h"
