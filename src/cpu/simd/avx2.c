#include <immintrin.h>

#define LEVEL avx2_level
#define LEVEL_IN_DOUBLES avx2_doubles
#define LEVEL_NAME "AVX2"
#define STEP_NS 0.17
#define PAIR_STEPS 1.4
#define VECTOR_BYTES 32
#define RANK 1
#define TILE_VECTORS 4

#include "cpu/simd/vector.h"

INLINE reals multiply_add(reals a, reals b, reals c) {
    return BY_WIDTH(_mm256_fmadd_ps, _mm256_fmadd_pd)(a, b, c);
}

#ifndef DOUBLES

INLINE ints round_to_ints(reals value) {
    return (ints)_mm256_cvtps_epi32(value);
}

INLINE reals at_most(reals value, reals limit) {
    return _mm256_min_ps(limit, value);
}

/* From intrinsics GCC forms all of a tile's products first, and then has no room for its sums. */
INLINE reals multiply_add_pairs(reals a, reals b, reals c) {
    reals products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(c), "=x"(products) : "x"(a), "xm"(b));
    return c;
}

INLINE ints load_pairs(const uint8_t *from, int step) {
    const ints zero_high_bytes = (ints){0} + (int32_t)0x80008000;
    ints sources = lane_numbers() | (lane_numbers() + step) << 16 | zero_high_bytes;
    __m256i bytes = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)from));
    return (ints)_mm256_shuffle_epi8(bytes, (__m256i)sources);
}

INLINE reals load_u8(const uint8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from)));
}

INLINE reals load_u16(const uint16_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from)));
}

/* Packs and shuffles work within each 128-bit half, so the middle quarters must change places. */
INLINE reals swap_middle_quarters(reals value) {
    return (reals)_mm256_permute4x64_pd((__m256d)value, _MM_SHUFFLE(3, 1, 2, 0));
}

INLINE void store_u8(uint8_t *to, const ints values[4]) {
    __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32((__m256i)values[0], (__m256i)values[1]),
                                        _mm256_packs_epi32((__m256i)values[2], (__m256i)values[3]));
    store(to, _mm256_permutevar8x32_ps((reals)bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

INLINE void store_u16(uint16_t *to, const ints values[2]) {
    store(to,
          swap_middle_quarters((reals)_mm256_packus_epi32((__m256i)values[0], (__m256i)values[1])));
}

INLINE reals last_of_two(reals value) {
    return _mm256_movehdup_ps(value);
}

INLINE reals last_of_four(reals value) {
    return _mm256_permute_ps(value, _MM_SHUFFLE(3, 3, 3, 3));
}

#endif

#include "cpu/simd/table.h"
