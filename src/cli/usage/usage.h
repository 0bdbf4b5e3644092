/* What each command takes, and how it is described. The build compiles this folder a second time,
 * for its own machine, to write the manuals; so the folder needs nothing but src/base. */
#ifndef CONV_CLI_USAGE_USAGE_H
#define CONV_CLI_USAGE_USAGE_H

#include "cli/usage/option.h"

typedef enum command_id {
    COMMAND_COURSE,
    COMMAND_APPLY,
    COMMAND_DECONVOLVE,
    COMMAND_COMPARE,
    COMMAND_BENCH,
    COMMAND_DEVICES,
    COMMAND_FILTERS,
    COMMAND_COUNT
} command_id;

enum { MOST_GROUPS = 5, MOST_OPTIONS = 48 };

typedef struct command_usage {
    const char *name; /* "" for the course run */
    const char *arguments, *summary, *description;
    const char *examples; /* lines */
    offer operands;       /* OFFER_NOTHING for a command that takes none */
    option_group groups[MOST_GROUPS];
} command_usage;

extern const command_usage usages[COMMAND_COUNT];

/* COMMAND_COURSE if no command has that name. */
command_id usage_find(const char *name);

/* Every command has it, and no group lists it. */
extern const option_row help_option;

typedef struct option_list {
    const option_row *rows[MOST_OPTIONS];
    int count;
} option_list;

/* The options of all its groups, and then --help. */
option_list usage_options(const command_usage *usage);

/* By its letter or its name, after one dash or two. NULL if there is none. */
const option_row *usage_find_option(const option_list *options, const char *word);

#endif
