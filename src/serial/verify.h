/* Judging a result against the definition worked in float64. It shares no analysis with the code
 * that it judges. */
#ifndef CONV_SERIAL_VERIFY_H
#define CONV_SERIAL_VERIFY_H

#include "serial/definition.h"

typedef struct verdict {
    double largest_error; /* from the reference rounded to the output's type */
    int64_t wrong;        /* samples outside a bound */
    int64_t place[AXES];  /* the first of them */
    double found, expected;
    watch watch; /* asked between pixels */
} verdict;

/* Adds a host window of a stage's output to the verdict. `in` has the same items, and should hold
 * every sample that the output needs. A bank has one member for each item. `algorithm` made the
 * result: all but the FFT must be exact where the sum is a whole float. */
conv_status verify_stage(const stage *definition, const window *in, const window *out,
                         conv_verify extent, conv_algorithm algorithm, thread_pool *pool,
                         verdict *result, conv_error *error);

/* Adds one sample that an output holds, or all of another verdict. */
void verdict_judge(const encoding *out, double found, const expectation *sample,
                   const int64_t place[AXES], verdict *result);
void verdict_add(verdict *result, const verdict *more);

/* CONV_OK, or CONV_ERROR_MISMATCH with the first wrong sample in the message. */
conv_status verdict_status(const verdict *result, conv_error *error);

#endif
