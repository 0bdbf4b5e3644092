/* Rows of an image to fetch into the cache a few lines at a time, between the columns of taps that
 * sum the rows before them. Fetched in bursts, they would hold up the arithmetic. */
#ifndef CONV_CPU_LOOKAHEAD_H
#define CONV_CPU_LOOKAHEAD_H

#include <stdint.h>

enum { CACHE_LINE = 64 };

typedef struct row_run {
    uintptr_t at, end; /* what is left of the first row */
    int64_t bytes, stride, rows_after;
    int64_t step; /* bytes at a time */
} row_run;

/* All zeros fetches nothing. */
typedef struct lookahead {
    row_run in, out;
} lookahead;

/* Spreads the rows over so many calls of lookahead_fetch(). */
static inline row_run run_of_rows(const char *first, int64_t bytes, int64_t stride, int64_t rows,
                                  int64_t calls) {
    int64_t calls_per_row = calls > rows ? calls / rows : 1;
    return (row_run){.at = (uintptr_t)first,
                     .end = (uintptr_t)first + bytes,
                     .bytes = bytes,
                     .stride = stride,
                     .rows_after = rows - 1,
                     .step = ((bytes - 1) / CACHE_LINE / calls_per_row + 1) * CACHE_LINE};
}

static inline __attribute__((always_inline)) void run_fetch(row_run *run) {
    uintptr_t at = run->at, end = run->end;
    if (at >= end)
        return;
    uintptr_t stop = at + run->step < end ? at + run->step : end;
    do
        __builtin_prefetch((const void *)at, 0, 2); // NOLINT(performance-no-int-to-ptr)
    while ((at += CACHE_LINE) < stop);
    if (at >= end && run->rows_after-- > 0) {
        run->end = end + run->stride;
        at = run->end - run->bytes;
    }
    run->at = at;
}

static inline __attribute__((always_inline)) void lookahead_fetch(lookahead *ahead) {
    run_fetch(&ahead->in);
    run_fetch(&ahead->out);
}

#endif
