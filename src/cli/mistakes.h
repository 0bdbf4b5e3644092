/* Refusing a wrong command line in words that lead to the right one. `words` is the whole line
 * after the command's name, and ends at NULL. */
#ifndef CONV_CLI_MISTAKES_H
#define CONV_CLI_MISTAKES_H

#include "cli/usage/settings.h"
#include "cli/usage/usage.h"

/* These always fail: the first word is no command; `word` is no option; the command takes no
 * operands. */
conv_status mistake_in_command(char *const *words, conv_error *error);
conv_status mistake_in_option(command_id command, const char *word, char *const *words,
                              conv_error *error);
conv_status mistake_in_operand(command_id command, const settings *request, conv_error *error);

/* These catch what getopt would misread. `word` is the next one, or NULL. It would take "-flip" for
 * -f with the value "lip", and -f 1 2 1 for filter1.csv and two files. */
conv_status mistake_check_dashes(command_id command, const char *word, char *const *words,
                                 conv_error *error);
conv_status mistake_check_after_filter(const char *word, conv_error *error);
conv_status mistake_check_after_formula(const char *word, conv_error *error);

#endif
