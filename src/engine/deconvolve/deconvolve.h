/* conv_deconvolve(), for a caller that needs some of the context's memory for itself. */
#ifndef CONV_ENGINE_DECONVOLVE_DECONVOLVE_H
#define CONV_ENGINE_DECONVOLVE_DECONVOLVE_H

#include "conv.h"

conv_status deconvolve_within(int64_t memory, conv_context *context, const conv_filter *psf,
                              const conv_deconvolve_options *options, const conv_array *in,
                              const conv_array *out, conv_report *report, conv_error *error);

/* The checks that need no image. */
conv_status deconvolve_check(const conv_filter *psf, const conv_deconvolve_options *options,
                             conv_error *error);

#endif
