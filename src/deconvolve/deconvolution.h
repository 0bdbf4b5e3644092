/* One call of conv_deconvolve(), as its parts see it.
 *
 *     survey     each volume's range and levels
 *     stopping   its count of iterations, tried out on the patches that patches.c picks
 *     samples    from the caller's arrays to a solver's, and back
 *     solver     the iterations, as jobs of the engine that steps.c runs */
#ifndef CONV_DECONVOLVE_DECONVOLUTION_H
#define CONV_DECONVOLVE_DECONVOLUTION_H

#include "engine/job.h"

typedef struct deconvolution {
    conv_context *context;
    conv_deconvolve_options options;
    job whole;      /* the caller's arrays, and the memory for the work */
    conv_type real; /* the type of all arithmetic */
    bool only_counts;
    device_handle *cpu;
    conv_report *report;

    const conv_filter *psf;    /* the current one: never a bank, and prepared */
    int64_t cell[FILTER_AXES]; /* the box that a survey sums up in one number */

    array scratch; /* a row of bytes that is mapped from a file; or without a base */
    double done;   /* of the call */
    bool is_cancelled;
    double light, light_lost; /* of results that are integers */
} deconvolution;

/* One channel of one item, or a box of that. */
typedef struct volume {
    array in, out;
    array in_mask, out_mask; /* without a base where there is none */
} volume;

/* A solver works on (sample + lift) * 2^exponent. All else here is in the caller's units. */
typedef struct levels {
    double lift;
    int exponent;
    double lowest, highest; /* of the valid samples, not lifted */
    double mean;            /* lifted, and without huge samples */
    bool is_narrow;         /* a transform's rounding is small even beside the dim parts */
    bool needs_doubles;     /* where it goes by transform */
} levels;

static inline volume volume_crop(volume whole, const box *part) {
    array *views[] = {&whole.in, &whole.out, &whole.in_mask, &whole.out_mask};
    for (int k = 0; k < 4; k++)
        for (int axis = 0; axis < FILTER_AXES; axis++)
            array_narrow(views[k], axis, part->along[axis].first, part->along[axis].count);
    return whole;
}

#endif
