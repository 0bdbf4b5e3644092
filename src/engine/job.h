/* A job: the arrays of one run, checked. */
#ifndef CONV_ENGINE_JOB_H
#define CONV_ENGINE_JOB_H

#include "core/stage.h"
#include "engine/plan.h"

typedef struct job {
    window in, out; /* each placed in its own whole; `in` holds all that `out` needs */
    encoding in_kind, out_kind;
    int64_t extent[FILTER_AXES]; /* of the whole input */
    site *holder;                /* of resident arrays */
    int64_t memory;              /* for the engine and the back end */
    int64_t repeats;             /* a streamed run is this many such jobs; 0 for any other */
} job;

/* Checks the sizes and the type against the limits. */
conv_status job_check_size(const array *view, conv_error *error);

/* Checks two whole arrays against each other and the plan. Without data, they come out packed. */
conv_status job_take(conv_plan *plan, const conv_array *in, const conv_array *out, bool has_data,
                     job *work, conv_error *error);

bool job_overlaps(const job *work);

/* The error for a memory cap under which a job would have had to get `needed` bytes. */
conv_status job_needs_memory(const conv_plan *plan, const job *work, int64_t needed,
                             conv_error *error);

#endif
