/* What a command line asks for. Each command reads the fields that its own options fill. */
#ifndef CONV_CLI_USAGE_SETTINGS_H
#define CONV_CLI_USAGE_SETTINGS_H

#include "conv.h"

/* What --type holds when it names no conv_type. */
enum { TYPE_NOT_GIVEN = -1 };

typedef struct filter_names {
    const char *names[1];
    int count;
} filter_names;

typedef struct settings {
    char **operands;
    int operand_count;

    filter_names filters;
    conv_context_options context;
    conv_plan_options plan;
    bool verify, verbose;

    const char *output, *format, *list_file; /* or NULL */
    int type;
    int quality; /* or 0 */
    bool recursive, skip_existing;

    /* The course run's */
    const char *input;
    bool version;

    /* conv bench's */
    int size[2]; /* or zeros */
    int channels;
    bool pageable, json;
} settings;

#endif
