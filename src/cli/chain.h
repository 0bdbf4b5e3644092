/* The filters that a command line names, in order. */
#ifndef CONV_CLI_CHAIN_H
#define CONV_CLI_CHAIN_H

#include "base/axes.h"
#include "cli/usage/settings.h"

typedef struct filter_chain {
    const conv_filter *filters[CONV_MAX_CHAIN];
    int count;
    int size[FILTER_AXES]; /* of the samples that one result depends on */
} filter_chain;

/* Release the chain after a failure too. */
conv_status chain_load(const filter_names *names, filter_chain *chain, conv_error *error);
void chain_release(filter_chain *chain);

#endif
