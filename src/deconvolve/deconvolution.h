/* One call of conv_deconvolve(), as its parts see it. */
#ifndef CONV_DECONVOLVE_DECONVOLUTION_H
#define CONV_DECONVOLVE_DECONVOLUTION_H

#include "engine/job.h"

typedef struct deconvolution {
    conv_context *context;
    conv_deconvolve_options options;
    job whole;
    conv_type real;      /* the type of all arithmetic */
    conv_plan *identity; /* converts samples */
    device_handle *cpu;
    conv_report *report;
    double done, tile_share; /* of the call */
    double share_told;       /* of the current tile */
    bool is_cancelled;
} deconvolution;

/* One channel of one item; under a 2-D PSF, only one page of it. */
typedef struct volume {
    array in, out;
    array in_mask, out_mask; /* without a base where there is none */
} volume;

/* `share` is of the current tile. */
static inline conv_status tell_progress(deconvolution *call, double share, int iteration,
                                        double fit, conv_error *error) {
    call->share_told = share;
    conv_progress progress = {fmin(call->done + share * call->tile_share, 1), iteration, fit};
    conv_status status = call->options.progress
                             ? call->options.progress(call->options.user, &progress, error)
                             : CONV_OK;
    call->is_cancelled = status != CONV_OK;
    return status;
}

#endif
