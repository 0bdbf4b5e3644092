/* Rows of an image to fetch into the cache a few lines at a time, between the columns of taps that
 * sum the rows before them. Fetched in bursts, they would hold up the arithmetic. */
#ifndef CONV_CPU_PREFETCH_H
#define CONV_CPU_PREFETCH_H

#include <stdint.h>

enum { CACHE_LINE = 64 };

typedef struct prefetch_range {
    uintptr_t at, end; /* what is left of the first row */
    int64_t bytes, stride, rows_after;
    int64_t bytes_per_call;
} prefetch_range;

/* All zeros fetches nothing. */
typedef struct prefetcher {
    prefetch_range in, out;
} prefetcher;

/* Spreads the rows over so many calls of prefetch_next(). */
static inline prefetch_range range_of_rows(const char *first, int64_t bytes, int64_t stride,
                                           int64_t rows, int64_t calls) {
    int64_t calls_per_row = calls > rows ? calls / rows : 1;
    return (prefetch_range){.at = (uintptr_t)first,
                            .end = (uintptr_t)first + bytes,
                            .bytes = bytes,
                            .stride = stride,
                            .rows_after = rows - 1,
                            .bytes_per_call =
                                ((bytes - 1) / CACHE_LINE / calls_per_row + 1) * CACHE_LINE};
}

static inline __attribute__((always_inline)) void prefetch_from(prefetch_range *range) {
    uintptr_t at = range->at, end = range->end;
    if (at >= end)
        return;
    uintptr_t stop = at + range->bytes_per_call < end ? at + range->bytes_per_call : end;
    do
        __builtin_prefetch((const void *)at, 0, 2); // NOLINT(performance-no-int-to-ptr)
    while ((at += CACHE_LINE) < stop);
    if (at >= end && range->rows_after-- > 0) {
        range->end = end + range->stride;
        at = range->end - range->bytes;
    }
    range->at = at;
}

static inline __attribute__((always_inline)) void prefetch_next(prefetcher *ahead) {
    prefetch_from(&ahead->in);
    prefetch_from(&ahead->out);
}

#endif
