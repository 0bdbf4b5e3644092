/* Judging a formula's results against the formula in float64. */
#ifndef CONV_ENGINE_FORMULA_VERIFY_H
#define CONV_ENGINE_FORMULA_VERIFY_H

#include "engine/job.h"
#include "serial/verify.h"

/* Adds `count` of a job's results, from `first` on, to the verdict. Its arrays are in host memory,
 * and `algorithm` made them. */
conv_status formula_verify(const conv_plan *plan, const job *job, int first, int count,
                           conv_algorithm algorithm, verdict *result, conv_error *error);

#endif
