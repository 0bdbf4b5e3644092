/* Judging a result against the definition worked in float64. */
#ifndef CONV_SERIAL_VERIFY_H
#define CONV_SERIAL_VERIFY_H

#include "base/pool.h"
#include "core/band.h"

typedef struct verdict {
    double largest_error; /* from the reference rounded to the output's type */
    int64_t wrong;        /* samples outside the bound */
    int64_t x, y;         /* the first of them */
    int channel;
    double found, expected;
} verdict;

/* Adds a host band to the verdict. `first_row` is the image row of the band's first output row.
 * `algorithm` made the result: all but the FFT must be exact where the sum is a whole float. */
void verify_band(const problem *task, const band *rows, int64_t first_row, conv_verify extent,
                 conv_algorithm algorithm, thread_pool *pool, verdict *result);

/* CONV_OK, or CONV_ERROR_MISMATCH with the first wrong sample in the message. */
conv_status verdict_status(const verdict *result, conv_error *error);

#endif
