/* Checking a caller's arrays, and making a job of them. */
#ifndef CONV_ENGINE_ARGUMENTS_H
#define CONV_ENGINE_ARGUMENTS_H

#include "engine/job.h"

/* Checks the sizes and the type against the limits of a conv_array. */
conv_status check_array_size(const array *view, conv_error *error);

/* Points a view at its first sample. Only the low bits of the address stay in its offset, so that
 * arrays which are aligned alike share a schedule. */
void array_point_at(array *view, const void *first);

/* Gives a view the caller's data and strides. */
conv_status array_take_data(array *view, const void *data, const int64_t strides[AXES],
                            conv_memory memory, conv_error *error);

/* Checks an input and an output against each other and the plan. */
conv_status job_from(conv_plan *plan, const job_array *in, const job_array *out, job *job,
                     conv_error *error);

/* The same for two conv_arrays, whose items are a bank's. Without data, they come out packed. */
conv_status job_from_arrays(conv_plan *plan, const conv_array *in, const conv_array *out,
                            bool has_data, job *job, conv_error *error);

bool job_overlaps(const job *job);

#endif
