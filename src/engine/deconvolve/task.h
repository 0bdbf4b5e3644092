/* One call of conv_deconvolve(), as its parts see it. */
#ifndef CONV_ENGINE_DECONVOLVE_TASK_H
#define CONV_ENGINE_DECONVOLVE_TASK_H

#include "engine/job.h"

typedef struct deconvolution {
    conv_context *context;
    conv_deconvolve_options options;
    job whole;
    conv_type real;      /* the type of all arithmetic */
    conv_plan *identity; /* converts samples */
    site *cpu;
    conv_report *report;
    double done, tile_share; /* of the call */
} deconvolution;

/* One channel of one item; under a 2-D PSF, only one page of it. */
typedef struct subject {
    array in, out;
    array in_mask, out_mask; /* without a base where there is none */
} subject;

/* `share` is of the current tile. */
static inline conv_status tell_progress(const deconvolution *task, double share, int iteration,
                                        double fit, conv_error *error) {
    conv_progress progress = {fmin(task->done + share * task->tile_share, 1), iteration, fit};
    return task->options.progress ? task->options.progress(task->options.user, &progress, error)
                                  : CONV_OK;
}

#endif
