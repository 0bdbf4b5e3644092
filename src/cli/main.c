#include <stdio.h>

#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/messages.h"
#include "cli/mistakes.h"
#include "cli/usage/help.h"

static command_fn *const commands[COMMAND_COUNT] = {
    [COMMAND_COURSE] = command_course,   [COMMAND_APPLY] = command_apply,
    [COMMAND_BENCH] = command_bench,     [COMMAND_DEVICES] = command_devices,
    [COMMAND_FILTERS] = command_filters, [COMMAND_DECONVOLVE] = command_deconvolve,
    [COMMAND_COMPARE] = command_compare,
};

static conv_status run(command_id command, int argc, char **argv, conv_error *error) {
    settings request;
    conv_status status = command_line_read(argc, argv, command, &request, error);
    if (status == CONV_OK)
        status = commands[command](&request, error);
    command_line_release(&request);
    return status;
}

static conv_status dispatch(int argc, char **argv, conv_error *error) {
    bool wants_help = argc > 1 && strcmp(argv[1], "help") == 0;
    char **words = argv + 1 + wants_help;
    command_id command = COMMAND_COURSE;
    if (*words && **words != '-' && (command = usage_find(*words)) == COMMAND_COURSE)
        return mistake_in_command(words, error);
    if (wants_help) {
        print_help(&usages[command]);
        return CONV_OK;
    }
    int named = command != COMMAND_COURSE;
    return run(command, argc - named, argv + named, error);
}

int main(int argc, char **argv) {
    /* One write per message, so that the lines of parallel processes do not mix. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    conv_error error = {{0}};
    return finish(dispatch(argc, argv, &error), &error);
}
