/* The passes of a box filter. */
#ifndef CONV_CPU_SIMD_BOX_SUMS_H
#define CONV_CPU_SIMD_BOX_SUMS_H

#include "cpu/simd/primitives.h"

static void accumulate(double *totals, const float *row, float weight, const float *rest,
                       int64_t count, float *result) {
    for (int64_t x = 0; x < count; x += LANES) {
        doubles *total = (doubles *)(totals + x);
        *total += __builtin_convertvector(weight * load(row + x), doubles);
        reals sum = __builtin_convertvector(*total, reals);
        store(result + x, rest ? sum + load(rest + x) : sum);
    }
}

INLINE void add_terms(const float *row, int64_t spacing, int terms, const float *rest,
                      int64_t count, float *result) {
    for (int64_t x = 0; x < count; x += LANES) {
        reals sum = load(row + x);
        UNROLL
        for (int k = 1; k < terms; k++)
            sum += load(row + x + k * spacing);
        store(result + x, rest ? sum + load(rest + x) : sum);
    }
}

static void add_shifted(const float *row, int64_t spacing, int terms, const float *rest,
                        int64_t count, float *result) {
    if (terms == 1)
        add_terms(row, spacing, 1, rest, count, result);
    else if (terms == 2)
        add_terms(row, spacing, 2, rest, count, result);
    else if (terms == 3)
        add_terms(row, spacing, 3, rest, count, result);
    else
        add_terms(row, spacing, 4, rest, count, result);
}

static void slide(int32_t *totals, const float *entering, const float *leaving, int64_t count) {
    UNROLL_BY_FOUR
    for (int64_t x = 0; x < count; x += LANES)
        *(ints *)(totals + x) +=
            __builtin_convertvector(load(entering + x) - load(leaving + x), ints);
}

static void weigh_integers(const int32_t *sums, float weight, int64_t count, float *result) {
    UNROLL_BY_FOUR
    for (int64_t x = 0; x < count; x += LANES)
        store(result + x, weight * __builtin_convertvector(*(const ints *)(sums + x), reals));
}

#endif
