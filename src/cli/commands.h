/* The commands. main() prints the error's message, so a command that has already reported its
 * failure leaves the message empty. */
#ifndef CONV_CLI_COMMANDS_H
#define CONV_CLI_COMMANDS_H

#include "cli/usage/settings.h"

typedef conv_status command_fn(const settings *request, conv_error *error);

command_fn command_apply;
command_fn command_bench;
command_fn command_compare;
command_fn command_course;
command_fn command_deconvolve;
command_fn command_devices;
command_fn command_filters;

#endif
