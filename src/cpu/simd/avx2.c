#define LEVEL avx2_level
#define LEVEL_IN_DOUBLES avx2_doubles
#define LEVEL_NAME "AVX2"
#define RANK 1
#define VECTOR_BYTES 32
#define REGISTERS 16
#define SPLATS_FROM_MEMORY true
#define HAS_BYTE_PRODUCTS

#define REALS(name) BY_PRECISION(_mm256_##name##_ps, _mm256_##name##_pd)
#define INTEGERS(name) _mm256_##name

#include "cpu/simd/primitives.h"

typedef __m256i integers;

INLINE reals multiply_add(reals a, reals b, reals c) {
    return REALS(fmadd)(a, b, c);
}

INLINE reals accumulate_product(reals a, reals b, reals c) {
    __asm__("vfmadd231p" BY_PRECISION("s", "d") " %2, %1, %0" : "+x"(c) : "x"(b), "x"(a));
    return c;
}

INLINE reals square_root(reals value) {
    return REALS(sqrt)(value);
}

INLINE reals ordinary_square_root(reals value) {
    return square_root(value);
}

INLINE bool all_within(reals value, real lowest, real highest) {
    return REALS(movemask)((reals)((value >= lowest) & (value <= highest))) == (1 << LANES) - 1;
}

/* Unpacking works within each 128-bit half. */
INLINE reals join_halves(reals low, reals high, int half) {
    return (reals)(half ? _mm256_permute2x128_si256((integers)low, (integers)high, 0x31)
                        : _mm256_permute2x128_si256((integers)low, (integers)high, 0x20));
}

INLINE reals interleave(reals a, reals b, int half) {
    return join_halves(REALS(unpacklo)(a, b), REALS(unpackhi)(a, b), half);
}

#ifndef DOUBLES

INLINE ints round_to_ints(reals value) {
    return (ints)_mm256_cvtps_epi32(value);
}

INLINE reals at_most(reals value, reals limit) {
    return _mm256_min_ps(limit, value);
}

/* From intrinsics GCC forms all of a tile's products first, and then has no room for its sums. */
INLINE reals multiply_add_words(reals a, reals b, reals c) {
    reals products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(c), "=x"(products) : "x"(a), "x"(b));
    return c;
}

INLINE reals multiply_add_bytes(reals a, reals b, reals c) {
    reals products;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+x"(c), "=x"(products)
            : "x"(a), "x"(b));
    return c;
}

INLINE void store_in_turns(char *to, shorts even, shorts odd) {
    reals low = (reals)_mm256_unpacklo_epi16((integers)even, (integers)odd);
    reals high = (reals)_mm256_unpackhi_epi16((integers)even, (integers)odd);
    store(to, join_halves(low, high, 0));
    store(to + VECTOR_BYTES, join_halves(low, high, 1));
}

INLINE shorts load_bytes_as_shorts(const uint8_t *from) {
    return (shorts)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)from));
}

INLINE void store_shorts_as_bytes(uint8_t *to, shorts values) {
    _mm_storeu_si128((void *)to, _mm_packus_epi16(_mm256_castsi256_si128((integers)values),
                                                  _mm256_extracti128_si256((integers)values, 1)));
}

INLINE ints load_pairs(const uint8_t *from, int spacing) {
    const ints zero_high_bytes = (ints){0} + (int32_t)0x80008000;
    ints sources = lane_numbers() | (lane_numbers() + spacing) << 16 | zero_high_bytes;
    __m256i bytes = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)from));
    return (ints)_mm256_shuffle_epi8(bytes, (__m256i)sources);
}

INLINE reals load_u8(const uint8_t *from) {
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from)));
}

INLINE ints load_u16(const uint16_t *from) {
    return (ints)_mm256_cvtepu16_epi32(_mm_loadu_si128((const void *)from));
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

INLINE shorts pack_u16(const ints values[2]) {
    return (shorts)swap_middle_quarters(
        (reals)_mm256_packus_epi32((__m256i)values[0], (__m256i)values[1]));
}

INLINE reals last_of_two(reals value) {
    return _mm256_movehdup_ps(value);
}

INLINE reals last_of_four(reals value) {
    return _mm256_permute_ps(value, _MM_SHUFFLE(3, 3, 3, 3));
}

#endif

#include "cpu/simd/table.h"
