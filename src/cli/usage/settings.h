/* What a command line asks for. Each command reads the fields that its own options fill. */
#ifndef CONV_CLI_USAGE_SETTINGS_H
#define CONV_CLI_USAGE_SETTINGS_H

#include "conv.h"

/* What --type holds when it names no conv_type. */
enum { TYPE_NOT_GIVEN = -1, TYPE_SAME = -2 };

typedef enum alpha_choice { ALPHA_AS_DECLARED, ALPHA_IGNORED } alpha_choice;

typedef struct nodata_choice {
    enum { NODATA_DECLARED, NODATA_GIVEN, NODATA_NONE } source;
    double value;
} nodata_choice;

typedef struct filter_names {
    const char *names[CONV_MAX_CHAIN];
    int count;
} filter_names;

/* Each is NAME=VALUE. */
typedef struct binding_list {
    const char *texts[CONV_MAX_NAMES];
    int count;
} binding_list;

typedef struct number_list {
    double values[CONV_MAX_CHAIN];
    int count;
} number_list;

typedef struct settings {
    char **words; /* as typed, after the command's name; ends at NULL */
    char **operands;
    int operand_count;

    uint64_t recipe; /* a hash of the options in the command's first group, which give the filter */
    filter_names filters;
    const char *formula, *spacing; /* or NULL */
    binding_list bindings;
    conv_context_options context;
    conv_plan_options plan;
    alpha_choice alpha;
    nodata_choice nodata;
    bool scale_was_given;
    bool verify, verbose, shows_graph;

    const char *output, *format, *list_file, *axes, *image; /* or NULL */
    int type;
    int quality; /* or 0 */
    int effort;  /* a compression_effort */
    bool strip, recursive, skip_existing;

    /* conv deconvolve's */
    int iterations; /* 0 to find the count from the data */
    conv_method method;
    number_list backgrounds;
    bool psf_as_is;

    /* The course run's */
    const char *input, *solution; /* or NULL */
    bool version;

    /* conv compare's */
    bool range_was_given;
    double range; /* or 0 */

    /* conv bench's */
    int size[3]; /* 0 where not given */
    int channels, items;
    bool pageable, json;
} settings;

#endif
