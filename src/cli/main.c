#include <stdio.h>

#include "base/error.h"
#include "base/spelling.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/messages.h"

static command_fn *const commands[COMMAND_COUNT] = {
    [COMMAND_COURSE] = command_course,   [COMMAND_APPLY] = command_apply,
    [COMMAND_BENCH] = command_bench,     [COMMAND_DEVICES] = command_devices,
    [COMMAND_FILTERS] = command_filters, [COMMAND_DECONVOLVE] = command_deconvolve,
};

static conv_status run(command_id command, int argc, char **argv, conv_error *error) {
    settings request;
    conv_status status = command_line_read(argc, argv, &usages[command], &request, error);
    if (status == CONV_OK)
        status = commands[command](&request, error);
    command_line_release(&request);
    return status;
}

static conv_status run_without_command(int argc, char **argv, conv_error *error) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "-o") == 0 || strcmp(argv[i], "--output") == 0)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the course run always writes output.bmp; to filter a picture, start with "
                        "the word apply: conv apply -f FILTER INPUT -o OUTPUT");
    return run(COMMAND_COURSE, argc, argv, error);
}

static conv_status dispatch(int argc, char **argv, conv_error *error) {
    if (argc < 2 || argv[1][0] == '-')
        return run_without_command(argc, argv, error);
    spelling search = {.typed = argv[1], .length = strlen(argv[1])};
    for (int i = COMMAND_COURSE + 1; i < COMMAND_COUNT; i++) {
        if (strcmp(argv[1], usages[i].name) == 0)
            return run((command_id)i, argc - 1, argv + 1, error);
        spelling_offer(&search, usages[i].name);
    }
    if (search.nearest)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown command '%s'; did you mean `conv %s`?",
                    argv[1], search.nearest);
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown command '%s'; `conv --help` lists them",
                argv[1]);
}

int main(int argc, char **argv) {
    /* One write per message, so that the lines of parallel processes do not mix. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    conv_error error = {{0}};
    return finish(dispatch(argc, argv, &error), &error);
}
