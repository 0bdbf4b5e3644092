/* Checking a plan's options against one another and against its filters. */
#ifndef CONV_ENGINE_PLAN_OPTIONS_H
#define CONV_ENGINE_PLAN_OPTIONS_H

#include "filter/filter.h"

/* `given` may be NULL, and `filters` is for a formula. */
conv_status plan_options_take(const conv_plan_options *given, const conv_filter *const *filters,
                              int count, conv_plan_options *options, conv_error *error);

/* Replaces all the regions with one list from malloc(), in the order of their left edges. */
conv_status plan_options_copy_regions(conv_plan_options *options, conv_error *error);

#endif
