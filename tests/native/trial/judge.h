/* Judging a kernel's output. */
#ifndef CONV_TESTS_TRIAL_JUDGE_H
#define CONV_TESTS_TRIAL_JUDGE_H

#include "operands.h"

/* The taps that it takes to judge one sample, counting what each sample costs besides. */
int64_t judge_cost(const trial *trial);

/* Holds the output to every promise of docs/arithmetic.md, and to its guards. Where all of it would
 * cost more than `most_taps`, takes whole rows and columns, which cross every seam between tiles.
 */
conv_status judge_output(const trial *trial, const filled_operands *filled, int64_t clamped,
                         int64_t most_taps, conv_error *error);

#endif
