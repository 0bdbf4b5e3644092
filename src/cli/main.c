#include <stdio.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/spelling.h"
#include "cli/commands.h"
#include "cli/messages.h"

static const struct {
    const char *name;
    command_fn *run;
} commands[] = {
    {"apply", command_apply},
    {"bench", command_bench},
    {"devices", command_devices},
    {"filters", command_filters},
};

static conv_status run_without_command(int argc, char **argv, conv_error *error) {
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], "-o") == 0 || strcmp(argv[i], "--output") == 0)
            return FAIL(error, CONV_ERROR_ARGUMENT,
                        "the course run always writes output.bmp; to filter a picture, start with "
                        "the word apply: conv apply -f FILTER INPUT -o OUTPUT");
    return command_course(argc, argv, error);
}

static conv_status dispatch(int argc, char **argv, conv_error *error) {
    if (argc < 2 || argv[1][0] == '-')
        return run_without_command(argc, argv, error);
    spelling search = {.typed = argv[1], .length = strlen(argv[1])};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1, error);
        spelling_offer(&search, commands[i].name);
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
