#include "cli/options.h"

#include <assert.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/number_text.h"
#include "base/spelling.h"
#include "cli/messages.h"

enum { MOST_OPTIONS = 40, OPERAND = 1, FIRST_LONG_CODE = 256 };

/* The table as getopt_long() wants it. */
typedef struct getopt_table {
    char letters[sizeof "-:h" + MOST_OPTIONS * sizeof "x:"];
    struct option names[MOST_OPTIONS + 2];
} getopt_table;

static int option_code(const option_row *options, int row) {
    return options[row].letter ? options[row].letter : FIRST_LONG_CODE + row;
}

static int find_row(const option_row *options, int code) {
    for (int row = 0; options[row].name; row++)
        if (option_code(options, row) == code)
            return row;
    return -1;
}

static getopt_table translate(const option_row *options) {
    /* '-' returns operands in place, whatever POSIXLY_CORRECT says; ':' silences getopt. */
    getopt_table table = {.letters = "-:h", .names = {{"help", no_argument, NULL, 'h'}}};
    char *letter = table.letters + strlen(table.letters);
    for (int row = 0; options[row].name; row++) {
        assert(row < MOST_OPTIONS);
        table.names[row + 1] =
            (struct option){options[row].name, options[row].parse ? required_argument : no_argument,
                            NULL, option_code(options, row)};
        if (options[row].letter)
            *letter++ = options[row].letter;
        if (options[row].letter && options[row].parse)
            *letter++ = ':';
    }
    return table;
}

static conv_status refuse_option(const option_row *options, const char *word, conv_error *error) {
    int row = find_row(options, optopt);
    if (row >= 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "--%s %s", options[row].name,
                    options[row].parse ? "needs a value" : "takes no value");
    const char *name = word + strspn(word, "-");
    spelling search = {.typed = name, .length = strcspn(name, "=")};
    for (row = 0; options[row].name; row++)
        spelling_offer(&search, options[row].name);
    if (search.nearest)
        return FAIL(error, CONV_ERROR_ARGUMENT, "unknown option '%s'; did you mean --%s?", word,
                    search.nearest);
    return FAIL(error, CONV_ERROR_ARGUMENT, "unknown option '%s'; --help lists the options", word);
}

static conv_status take_option(option_row *option, const char *value, const char **earlier,
                               conv_error *error) {
    option->given = true;
    if (!option->parse) {
        *(bool *)option->target = true;
        return CONV_OK;
    }
    if (*earlier && strcmp(*earlier, value) != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "--%s is given twice, as '%s' and '%s'; keep one",
                    option->name, *earlier, value);
    *earlier = value;
    conv_status status = option->parse(value, option->target, error);
    if (status != CONV_OK)
        error_prefix(error, "--%s", option->name);
    return status;
}

/* No option is a digit, so "-1 0 1" is a filter. */
static bool is_negative_number(const char *word) {
    return word[0] == '-' && ((word[1] >= '0' && word[1] <= '9') || word[1] == '.');
}

/* getopt would read "-flip" as -f with the value "lip". */
static conv_status check_dashes(const option_row *options, const char *word, conv_error *error) {
    for (; word && word[0] == '-' && options->name; options++)
        if (strcmp(word + 1, options->name) == 0)
            return FAIL(error, CONV_ERROR_ARGUMENT, "'%s' needs two dashes: -%s", word, word);
    return CONV_OK;
}

/* Without quotes, -f 1 2 1 would run filter1.csv on files named 2 and 1. */
static conv_status check_word_after_filter(const char *word, conv_error *error) {
    double number;
    if (!word || !number_parse(word, strcspn(word, ",;"), '.', &number) || access(word, F_OK) == 0)
        return CONV_OK;
    return FAIL(error, CONV_ERROR_ARGUMENT,
                "'%s' stands apart from the filter; a filter with spaces needs quotes, as in "
                "-f \"1 2 1\", and a name takes a colon, as in -f gaussian:2",
                word);
}

/* As getopt_long(), which cannot be told that a word with a leading dash is an operand. */
static int next_option(int argc, char **argv, const getopt_table *table) {
    if (optind < argc && is_negative_number(argv[optind])) {
        optarg = argv[optind++];
        return OPERAND;
    }
    return getopt_long(argc, argv, table->letters, table->names, NULL);
}

conv_status options_parse(int argc, char **argv, option_row *options, const char *help,
                          int *operand_count, conv_error *error) {
    getopt_table table = translate(options);
    const char *values[MOST_OPTIONS] = {0};
    int operands = 0;
    for (;;) {
        const char *word = argv[optind];
        TRY(check_dashes(options, word, error));
        int code = next_option(argc, argv, &table);
        if (code == -1)
            break;
        if (code == 'h' || (code == '?' && (optopt == '?' || optopt == 'h'))) {
            fputs(help, stdout);
            exit(finish(CONV_OK, error));
        }
        int row = find_row(options, code);
        if (code == OPERAND)
            argv[++operands] = optarg;
        else if (row < 0)
            return refuse_option(options, word, error);
        else
            TRY(take_option(&options[row], optarg, &values[row], error));
        if (code == 'f')
            TRY(check_word_after_filter(argv[optind], error));
    }
    while (optind < argc)
        argv[++operands] = argv[optind++];
    if (operand_count)
        *operand_count = operands;
    else if (operands > 0)
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "unexpected argument '%s'; a command's name comes first (see --help)", argv[1]);
    return CONV_OK;
}

bool option_given(const option_row *options, const char *name) {
    while (options->name && strcmp(options->name, name) != 0)
        options++;
    assert(options->name);
    return options->given;
}
