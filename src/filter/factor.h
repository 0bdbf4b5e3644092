/* Finding the terms of a filter that came as weights. */
#ifndef CONV_FILTER_FACTOR_H
#define CONV_FILTER_FACTOR_H

#include "filter/filter.h"

/* Gives a filter without terms the fewest that match its weights within WEIGHT_ERROR_BUDGET, or
 * within float64's rounding if `precise`, if any do. They have taps just where the weights do, keep
 * the sign rule, and for whole weights are whole and exact. */
conv_status filter_factor(conv_filter *filter, bool precise, conv_error *error);

/* Whether its terms match each weight to that weight's own precision, not just the total. */
bool filter_terms_are_close(const conv_filter *filter, bool precise);

/* Whether its terms cancel so far that rounding each one's result would pass the error bound. */
bool filter_terms_cancel(const conv_filter *filter);

#endif
