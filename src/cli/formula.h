/* The formula of a command line's -e, with what --with gives for its names. */
#ifndef CONV_CLI_FORMULA_H
#define CONV_CLI_FORMULA_H

#include "base/axes.h"
#include "cli/usage/settings.h"
#include "io/filter_file.h"

typedef struct bound_formula {
    const char *text;
    conv_formula_info info;
    conv_binding bindings[1 + CONV_MAX_NAMES]; /* the first is x */
    int binding_count;
    const char *files[CONV_MAX_NAMES]; /* the inputs after x, in order */
    int file_count;
    conv_spacing spacing;
    int size[FILTER_AXES]; /* of the samples that one result depends on */
    filter_remarks remarks;
} bound_formula;

/* Opens the files that hold weights, but no others. Release it after a failure too. */
conv_status formula_load(const settings *request, const conv_spacing *spacing,
                         bound_formula *formula, conv_error *error);
void formula_release(bound_formula *formula);

conv_status formula_plan(const bound_formula *formula, conv_context *context,
                         const conv_plan_options *options, conv_plan **plan, conv_error *error);

/* Whether what should be a filter is a formula of x that calls something. */
bool formula_was_meant(const char *text);

/* Refuses -e beside -f, and --with without -e. */
conv_status formula_check_options(const settings *request, conv_error *error);

#endif
