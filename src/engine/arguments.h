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

/* Without data, it comes out packed. */
conv_status job_array_from(const conv_array *given, bool has_data, job_array *taken,
                           conv_error *error);

/* Starts a job, for the caller to give it so many arrays. */
conv_status job_begin(const conv_plan *plan, int input_count, int result_count, job *job,
                      conv_error *error);

/* Then checks them against one another and the plan. */
conv_status job_check(const conv_plan *plan, job *job, conv_error *error);

/* The same once it has its inputs, for results that lie side by side. The items are a bank's. */
conv_status job_finish(const conv_plan *plan, const job_array *together, job *job,
                       conv_error *error);

/* All of these, for two conv_arrays. */
conv_status job_from_arrays(conv_plan *plan, const conv_array *in, const conv_array *out,
                            bool has_data, job *job, conv_error *error);

bool job_overlaps(const job *job);

#endif
