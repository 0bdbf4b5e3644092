/* Copying rows and storing them. */
#ifndef CONV_CPU_SIMD_ROWS_H
#define CONV_CPU_SIMD_ROWS_H

#include <math.h>

#include "cpu/simd/primitives.h"

/* At the length of a strip's row memcpy() turns to a string instruction, which some processors
 * run at a fraction of this speed. */
static void copy_bytes(const void *from, int64_t bytes, void *to) {
    const int64_t size = sizeof(reals);
    if (bytes < size) {
        memcpy(to, from, (size_t)bytes);
        return;
    }
    /* The first and last vectors overlap the others, whose stores are aligned. */
    store(to, load(from));
    for (int64_t at = (int64_t)(-(uintptr_t)to % size); at + size <= bytes; at += size)
        store((char *)to + at, load((const char *)from + at));
    store((char *)to + bytes - size, load((const char *)from + bytes - size));
}

#ifdef DOUBLES
static int64_t store_row(const problem *problem, const void *sums, const void *in, int64_t count,
                         void *out) {
    (void)in;
    for (int64_t x = 0; x < count; x += LANES) {
        reals values = finish_colour(problem, load((const real *)sums + x));
        values = choose(magnitude(values) <= INFINITY, values, splat(NAN));
        if (x + LANES <= count)
            store((real *)out + x, values);
        else
            memcpy((real *)out + x, &values, (size_t)(count - x) * sizeof(real));
    }
    return 0;
}
#else
#include "cpu/simd/samples.h"
#endif

#endif
