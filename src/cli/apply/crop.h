/* Copies samples from a run's input to its output, unfiltered. */
#ifndef CONV_CLI_APPLY_CROP_H
#define CONV_CLI_APPLY_CROP_H

#include "cli/apply/operation.h"

/* The output's first sample is the input's at `origin`. What lies outside the input is 0. */
conv_status crop_run(const volume *work, const int64_t origin[3], conv_error *error);

#endif
