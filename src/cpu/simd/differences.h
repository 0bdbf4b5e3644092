/* The differences of filter/differences.h, from rows of any type that a kernel takes. */
#ifndef CONV_CPU_SIMD_DIFFERENCES_H
#define CONV_CPU_SIMD_DIFFERENCES_H

#include "base/numbers.h"
#include "cpu/simd/rows.h"

/* The last vector overlaps the one before it. */
INLINE void take_differences_as(difference_kind kind, conv_type type, reals leak,
                                const void *const rows[3], int64_t count, real *to) {
    const void *before = rows[0], *centre = rows[1], *after = rows[2];
    for (int64_t next = 0; next < count; next += LANES) {
        const int64_t x = min64(next, count - LANES);
        if (kind == CENTRAL_DIFFERENCES) {
            store(to + x, load_as(type, after, x) - load_as(type, before, x));
            continue;
        }
        const reals middle = load_as(type, centre, x);
        reals sum = load_as(type, after, x) - middle;
        if (kind == SECOND_DIFFERENCES)
            sum += load_as(type, before, x) - middle;
        store(to + x, multiply_add(leak, middle, sum));
    }
}

INLINE void take_differences_of(conv_type type, differences by, const void *const rows[3],
                                int64_t count, real *to) {
    const reals leak = splat((real)-by.leak);
    if (by.kind == CENTRAL_DIFFERENCES)
        take_differences_as(CENTRAL_DIFFERENCES, type, leak, rows, count, to);
    else
        take_differences_as(by.kind, type, leak, rows, count, to);
}

static void take_differences(differences by, conv_type type, const void *const rows[3],
                             int64_t count, void *to) {
    FOR_SAMPLE_TYPE(type, take_differences_of, by, rows, count, to);
}

#endif
