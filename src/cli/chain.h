/* The filters that a command line names, in order. */
#ifndef CONV_CLI_CHAIN_H
#define CONV_CLI_CHAIN_H

#include "base/axes.h"
#include "cli/usage/settings.h"
#include "io/filter_file.h"

typedef struct filter_chain {
    const conv_filter *filters[CONV_MAX_CHAIN];
    conv_filter_info infos[CONV_MAX_CHAIN];
    int count;
    int size[FILTER_AXES]; /* of the samples that one result depends on */
    filter_remarks remarks;
} filter_chain;

/* The most that --memory lets the filters' weights take; 0 for no cap. */
int64_t chain_memory(const settings *request);

/* That of --spacing, which is unknown if it was not given. */
conv_status chain_spacing(const settings *request, conv_spacing *spacing, conv_error *error);

/* Release the chain after a failure too. */
conv_status chain_load(const filter_names *names, filter_options options, filter_chain *chain,
                       conv_error *error);
void chain_release(filter_chain *chain);

#endif
