/* Copies samples from a run's input to its output, unfiltered. */
#ifndef CONV_CLI_APPLY_CROP_H
#define CONV_CLI_APPLY_CROP_H

#include "cli/apply/operation.h"
#include "io/metadata/grid.h"

/* What lies outside the input is 0. */
conv_status crop_run(const volume *work, const sample_grid *grid, conv_error *error);

#endif
