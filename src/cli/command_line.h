/* Reading a command line against a command's options. */
#ifndef CONV_CLI_COMMAND_LINE_H
#define CONV_CLI_COMMAND_LINE_H

#include "cli/usage/settings.h"
#include "cli/usage/usage.h"

/* Reads argv[1..]. Two different values for an option that does
 * not repeat are an error. Prints the help and exits on --help, -h and -?. Release the request
 * after a failure too. */
conv_status command_line_read(int argc, char **argv, command_id command, settings *request,
                              conv_error *error);
void command_line_release(settings *request);

/* Refuses a device number without a named back end, since each back end numbers its own. */
conv_status check_device_choice(const conv_context_options *options, conv_error *error);

#endif
