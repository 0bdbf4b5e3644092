/* Rounding a blur's weights so that their sum is exactly 1, in any order. */
#ifndef CONV_FILTER_WHOLE_SUM_H
#define CONV_FILTER_WHOLE_SUM_H

#include "filter/analysis.h"

/* Changes the lines of a blur of one term, and its drawn weights if they are few, by about one
 * unit in the last place of 1 each, and notes which of them then keep ones. A wide box and any
 * other filter stay as they are. */
void analysis_make_sum_whole(analysis *filter);

#endif
