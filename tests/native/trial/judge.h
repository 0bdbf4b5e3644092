/* Judging what a kernel made of a band. */
#ifndef CONV_TESTS_TRIAL_JUDGE_H
#define CONV_TESTS_TRIAL_JUDGE_H

#include "bands.h"

/* The taps that it takes to judge one sample, counting what each sample costs besides. */
int64_t judge_cost(const trial *test);

/* Holds the output to every promise of docs/arithmetic.md, and to its guards. Where all of it would
 * cost more than `most_taps`, takes whole rows and columns, which cross every seam between tiles.
 */
conv_status judge_band(const trial *test, const trial_band *filled, int64_t clamped,
                       int64_t most_taps, conv_error *error);

#endif
