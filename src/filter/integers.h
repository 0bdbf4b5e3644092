/* Weights as small integers times a unit. */
#ifndef CONV_FILTER_INTEGERS_H
#define CONV_FILTER_INTEGERS_H

#include "filter/analysis.h"

/* Sets `integers` and `unit` from the drawn weights, if they have that form. */
conv_status analysis_find_integers(analysis *result, conv_error *error);

#endif
