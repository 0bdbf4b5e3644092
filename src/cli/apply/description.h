/* Works out what becomes of the reader's page: the arrays of its run, and the output's page. */
#ifndef CONV_CLI_APPLY_DESCRIPTION_H
#define CONV_CLI_APPLY_DESCRIPTION_H

#include "cli/apply/open_job.h"
#include "cli/apply/row_stream.h"

/* One image of a file on its way through the operation. */
typedef struct image_job {
    row_stream stream; /* first, so that a run's `user` is also the job */
    open_job *job;
    const settings *request;
    const operation *operation;
    image_fate fate;
    bool is_stack;       /* its pages are taken together */
    bool pages_channels; /* each channel of its results is a page of the output */
    bool lacks_holes;    /* it declares NaN as missing, but has none */
    double beam_factor;  /* that keeps values per beam true */
    sample_grid grid;
    noise_state noise;
    double run_share; /* of the file */
} image_job;

static inline bool runs_operation(const image_job *image) {
    return image->fate == FATE_FILTERED || image->fate == FATE_PROPAGATED;
}

/* Describes the run's arrays, and turns the reader's page into the output's. */
conv_status describe_run(image_job *image, conv_error *error);

/* Two steps of that for a measurement: its path of values, and then its grid. */
conv_status describe_measurement(image_job *image, image_page *page, conv_error *error);
conv_status describe_grid(image_job *image, const conv_array *in, conv_error *error);

#endif
