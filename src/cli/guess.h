/* From a wrong command line to the one that was probably meant. */
#ifndef CONV_CLI_GUESS_H
#define CONV_CLI_GUESS_H

#include "cli/usage/usage.h"

typedef struct command_text {
    char text[640];
} command_text;

/* A whole line of `conv apply` or `conv deconvolve`, with the filter, files and options that
 * `words` seem to name, in whatever order and form, and examples for the rest. `words` ends at
 * NULL.
 */
command_text guess_command(command_id command, char *const *words);

/* Whether an option such as --sigma or -sharpen is part of a filter's name in conv. */
bool guess_is_filter_option(const char *word);

#endif
