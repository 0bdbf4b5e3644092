/* Runs a list of jobs, several at once, and reports on them. */
#ifndef CONV_CLI_APPLY_BATCH_H
#define CONV_CLI_APPLY_BATCH_H

#include "cli/apply/job_list.h"

typedef struct batch_options {
    conv_context_options context; /* its caps are for the whole batch */
    conv_plan_options plan;
    const conv_filter *filter;
    job_settings job; /* but for the plan and memory */
    bool verbose;
} batch_options;

/* A file that fails is reported, and the rest go on. */
conv_status batch_run(const job_list *list, const batch_options *options, conv_error *error);

#endif
