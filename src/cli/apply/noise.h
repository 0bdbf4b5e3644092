/* Takes an image of errors through the filter that its measurement goes through.
 *
 * For independent samples of variance v, a sum of w x has the variance SUM(w^2 v). Beside missing
 * samples a blur divides by the share of its weight that is on valid ones, its coverage; so the
 * variance is SUM(w^2 v over the valid) / coverage^2. */
#ifndef CONV_CLI_APPLY_NOISE_H
#define CONV_CLI_APPLY_NOISE_H

#include "cli/apply/executor.h"
#include "io/file/scratch.h"
#include "io/reader.h"

typedef struct noise_state {
    image_role role;
    double scale; /* of the measurement's results */
    const job_executor *executor;
    int64_t width, height; /* of the input */
    bool has_holes;        /* the measurement has missing samples */
    scratch holes;         /* then a byte for each of its samples */
    scratch coverage;      /* and a double for each result of the current run */
    const volume *run;
} noise_state;

/* The reader is on the measurement, whose samples are `measured`. Close after a failure too. */
conv_status noise_open(noise_state *noise, image_reader *reader, const conv_array *measured,
                       conv_error *error);
void noise_close(noise_state *noise);

/* Call before each run over the variances. */
conv_status noise_begin_run(noise_state *noise, const volume *run, conv_error *error);

/* Turn a row of errors into variances, and a row of the run's results into errors. */
conv_status noise_to_variances(const noise_state *noise, int64_t item, int64_t z, int64_t y,
                               double *row, conv_error *error);
conv_status noise_from_variances(const noise_state *noise, int64_t item, int64_t z, int64_t y,
                                 double *row, conv_error *error);

#endif
