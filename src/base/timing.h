/* Repeated timing for conv_measure(). */
#ifndef CONV_BASE_TIMING_H
#define CONV_BASE_TIMING_H

#include "conv.h"

/* Does the work once and says how long it took. */
typedef conv_status timed_fn(void *argument, double *ms, conv_error *error);

/* The median after a warm-up. Quick work is repeated more often than slow work. */
conv_status timing_median(timed_fn *work, void *argument, double *median_ms, conv_error *error);

#endif
