#define LEVEL avx512_level
#define LEVEL_IN_DOUBLES avx512_doubles
#define LEVEL_NAME "AVX-512"
#define RANK 2
#define VECTOR_BYTES 64
#define REGISTERS 32
#define SPLATS_FROM_MEMORY true
#define HAS_BYTE_PRODUCTS
#define SHIFTS_LANES

#define REALS(name) BY_PRECISION(_mm512_##name##_ps, _mm512_##name##_pd)
#define INTEGERS(name) _mm512_##name

#include "cpu/simd/primitives.h"

typedef __m512i integers;

INLINE reals multiply_add(reals a, reals b, reals c) {
    return REALS(fmadd)(a, b, c);
}

INLINE reals accumulate_product(reals a, reals b, reals c) {
    __asm__("vfmadd231p" BY_PRECISION("s", "d") " %2, %1, %0" : "+v"(c) : "v"(b), "v"(a));
    return c;
}

INLINE reals square_root(reals value) {
    return REALS(sqrt)(value);
}

/* A step of Newton's method doubles the 14 bits of the estimate, in a fifth of the time. */
INLINE reals ordinary_square_root(reals value) {
#ifdef DOUBLES
    return square_root(value);
#else
    reals inverse = _mm512_rsqrt14_ps(value), root = value * inverse;
    return multiply_add(multiply_add(-root, root, value), 0.5f * inverse, root);
#endif
}

INLINE bool all_within(reals value, real lowest, real highest) {
    unsigned inside =
        BY_PRECISION(_mm512_cmp_ps_mask, _mm512_cmp_pd_mask)(value, splat(lowest), _CMP_GE_OQ);
    return BY_PRECISION(_mm512_mask_cmp_ps_mask, _mm512_mask_cmp_pd_mask)(
               inside, value, splat(highest), _CMP_LE_OQ) == (1u << LANES) - 1;
}

INLINE reals pick_lanes(reals a, reals b, ints sources) {
    return REALS(permutex2var)(a, (integers)sources, b);
}

INLINE reals interleave(reals a, reals b, int half) {
    ints sources = (lane_numbers() >> 1) + (lane_numbers() & 1) * LANES + half * LANES / 2;
    return pick_lanes(a, b, sources);
}

#ifndef DOUBLES

INLINE ints round_to_ints(reals value) {
    return (ints)_mm512_cvtps_epi32(value);
}

INLINE reals at_most(reals value, reals limit) {
    return _mm512_min_ps(limit, value);
}

/* Around the intrinsic GCC copies each sum to another register and back, and runs out of them.
 * Nothing else here needs VNNI: see level_takes(). */
INLINE reals multiply_add_words(reals a, reals b, reals c) {
    __asm__("vpdpwssd %2, %1, %0" : "+v"(c) : "v"(a), "v"(b));
    return c;
}

INLINE reals multiply_add_bytes(reals a, reals b, reals c) {
    integers products = _mm512_maddubs_epi16((integers)a, (integers)b);
    __asm__("vpaddw %1, %0, %0" : "+v"(c) : "v"(products));
    return c;
}

INLINE void store_in_turns(char *to, shorts even, shorts odd) {
    integers low = _mm512_unpacklo_epi16((integers)even, (integers)odd);
    integers high = _mm512_unpackhi_epi16((integers)even, (integers)odd);
    integers sources = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
    store(to, (reals)_mm512_permutex2var_epi64(low, sources, high));
    store(to + VECTOR_BYTES, (reals)_mm512_permutex2var_epi64(low, sources + 4, high));
}

INLINE ints load_bytes(const uint8_t *from) {
    return (ints)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE shorts load_bytes_as_shorts(const uint8_t *from) {
    return (shorts)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)from));
}

INLINE void store_shorts_as_bytes(uint8_t *to, shorts values) {
    _mm256_storeu_si256((void *)to, _mm512_cvtepi16_epi8((integers)values));
}

INLINE ints load_pairs(const uint8_t *from, int spacing) {
    return load_bytes(from) | load_bytes(from + spacing) << 16;
}

INLINE reals load_u8(const uint8_t *from) {
    return __builtin_convertvector(load_bytes(from), reals);
}

INLINE ints load_u16(const uint16_t *from) {
    return (ints)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)from));
}

/* Packing works within each 128-bit quarter, and a permutation puts the pieces back in order. */
INLINE void store_u8(uint8_t *to, const ints values[4]) {
    __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32((__m512i)values[0], (__m512i)values[1]),
                                        _mm512_packs_epi32((__m512i)values[2], (__m512i)values[3]));
    ints sources = (lane_numbers() & 3) * 4 + (lane_numbers() >> 2);
    store(to, (reals)_mm512_permutexvar_epi32((__m512i)sources, bytes));
}

INLINE shorts pack_u16(const ints values[2]) {
    __m512i words = _mm512_packus_epi32((__m512i)values[0], (__m512i)values[1]);
    return (shorts)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), words);
}

INLINE reals last_of_two(reals value) {
    return _mm512_movehdup_ps(value);
}

INLINE reals last_of_four(reals value) {
    return _mm512_permute_ps(value, _MM_SHUFFLE(3, 3, 3, 3));
}

#endif

#include "cpu/simd/table.h"
