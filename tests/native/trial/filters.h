/* Seeded random filters of every kind. */
#ifndef CONV_TESTS_TRIAL_FILTERS_H
#define CONV_TESTS_TRIAL_FILTERS_H

#include "filter/filter.h"

/* Anchored at the centre. `features` are the WITH_ bits that it may need. */
conv_filter *draw_filter(uint64_t *random, unsigned features);

/* Makes each filter of a bank sum to 1, if none has a negative weight. */
void normalize_bank(conv_filter *bank);

#endif
