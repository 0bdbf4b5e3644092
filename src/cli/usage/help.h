/* From declarations to words. */
#ifndef CONV_CLI_USAGE_HELP_H
#define CONV_CLI_USAGE_HELP_H

#include "cli/usage/usage.h"

typedef struct phrase {
    char text[512];
} phrase;

/* Its help, then its choices or range, then its default. */
phrase describe_option(const option_row *option);

/* As in "conv filters [FILTER]". */
phrase describe_call(const command_usage *usage);

void print_help(const command_usage *usage);

#endif
