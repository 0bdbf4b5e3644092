#include "cli/command_line.h"

#include <getopt.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/hash.h"
#include "cli/messages.h"
#include "cli/mistakes.h"
#include "cli/usage/help.h"

enum { OPERAND = 1, FIRST_LONG_CODE = 256 };

/* The options as getopt_long() wants them. */
typedef struct getopt_table {
    char letters[sizeof "-:" + MOST_OPTIONS * sizeof "x:"];
    struct option names[MOST_OPTIONS + 1];
} getopt_table;

static int option_code(const option_list *options, int row) {
    return options->rows[row]->letter ? options->rows[row]->letter : FIRST_LONG_CODE + row;
}

static int find_row(const option_list *options, int code) {
    for (int row = 0; row < options->count; row++)
        if (option_code(options, row) == code)
            return row;
    return -1;
}

static getopt_table translate(const option_list *options) {
    /* '-' returns operands in place, whatever POSIXLY_CORRECT says; ':' silences getopt. */
    getopt_table table = {.letters = "-:"};
    char *letter = table.letters + strlen(table.letters);
    for (int row = 0; row < options->count; row++) {
        const option_row *option = options->rows[row];
        table.names[row] =
            (struct option){option->name, option->value ? required_argument : no_argument, NULL,
                            option_code(options, row)};
        if (option->letter)
            *letter++ = option->letter;
        if (option->letter && option->value)
            *letter++ = ':';
    }
    return table;
}

static conv_status refuse_value(const option_row *option, conv_error *error) {
    return FAIL(error, CONV_ERROR_ARGUMENT, "--%s %s", option->name,
                option->value ? "needs a value" : "takes no value");
}

static conv_status store(const option_row *option, const char *value, settings *request,
                         conv_error *error) {
    void *target = (char *)request + option->field;
    if (!option->value) {
        *(bool *)target = true;
        return CONV_OK;
    }
    conv_status status = option->parse(option, value, target, error);
    if (status != CONV_OK)
        error_prefix(error, "--%s", option->name);
    return status;
}

/* What was given for one option. */
typedef struct given_values {
    const char *last;
    uint64_t hash; /* of them all, in order */
} given_values;

/* The order of different options does not count. */
static uint64_t hash_first_group(const command_usage *usage, const given_values *given) {
    uint64_t hash = 0;
    for (int row = 0; usage->groups[0].title && usage->groups[0].options[row]; row++)
        hash = hash_word(hash, given[row].hash);
    return hash;
}

static conv_status take_option(const option_row *option, const char *value, given_values *given,
                               settings *request, conv_error *error) {
    if (option->value && given->last && !option->repeats && strcmp(given->last, value) != 0)
        return FAIL(error, CONV_ERROR_ARGUMENT, "--%s is given twice, as '%s' and '%s'; keep one",
                    option->name, given->last, value);
    if (option->given_field)
        *(bool *)((char *)request + option->given_field) = true;
    given->last = value;
    given->hash =
        hash_bytes(given->hash, option->value ? value : "", option->value ? strlen(value) : 1);
    return store(option, value, request, error);
}

static conv_status set_defaults(const option_list *options, settings *request, conv_error *error) {
    *request = (settings){
        .context = conv_context_defaults(), .plan = conv_plan_defaults(), .type = TYPE_NOT_GIVEN};
    for (int row = 0; row < options->count; row++)
        if (options->rows[row]->initial)
            TRY(store(options->rows[row], options->rows[row]->initial, request, error));
    return CONV_OK;
}

/* No option is a digit, so "-1 0 1" is a filter. */
static bool is_negative_number(const char *word) {
    return word[0] == '-' && ((word[1] >= '0' && word[1] <= '9') || word[1] == '.');
}

static void print_log_line(void *user, const char *line) {
    (void)user;
    fprintf(stderr, "%s\n", line);
}

/* As getopt_long(), which cannot be told that a word with a leading dash is an operand. */
static int next_option(int argc, char **argv, const getopt_table *table) {
    if (optind < argc && is_negative_number(argv[optind])) {
        optarg = argv[optind++];
        return OPERAND;
    }
    return getopt_long(argc, argv, table->letters, table->names, NULL);
}

conv_status command_line_read(int argc, char **argv, command_id command, settings *request,
                              conv_error *error) {
    const command_usage *usage = &usages[command];
    option_list options = usage_options(usage);
    TRY(set_defaults(&options, request, error));
    request->words = argv + 1;
    request->operands = calloc((size_t)argc, sizeof *request->operands);
    if (!request->operands)
        return OUT_OF_MEMORY(error);
    getopt_table table = translate(&options);
    given_values given[MOST_OPTIONS] = {0};
    for (;;) {
        const char *word = argv[optind];
        TRY(mistake_check_dashes(command, word, request->words, error));
        int code = next_option(argc, argv, &table);
        if (code == -1)
            break;
        if (code == 'h' || (code == '?' && (optopt == '?' || optopt == 'h'))) {
            print_help(usage);
            exit(finish(CONV_OK, error));
        }
        int row = find_row(&options, code);
        if (code == OPERAND)
            request->operands[request->operand_count++] = optarg;
        else if (row < 0 && find_row(&options, optopt) >= 0)
            return refuse_value(options.rows[find_row(&options, optopt)], error);
        else if (row < 0)
            return mistake_in_option(command, word, request->words, error);
        else
            TRY(take_option(options.rows[row], optarg, &given[row], request, error));
        if (code == 'f')
            TRY(mistake_check_after_filter(argv[optind], error));
        if (code == 'e')
            TRY(mistake_check_after_formula(argv[optind], error));
    }
    while (optind < argc)
        request->operands[request->operand_count++] = argv[optind++];
    request->recipe = hash_first_group(usage, given);
    request->plan.log = request->shows_graph ? print_log_line : NULL;
    if (request->operand_count > 0 && usage->operands == OFFER_NOTHING)
        return mistake_in_operand(command, request, error);
    return CONV_OK;
}

void command_line_release(settings *request) {
    free((void *)request->operands);
    free((void *)request->plan.regions);
}

conv_status check_device_choice(const conv_context_options *options, conv_error *error) {
    if (options->device >= 0 && (!options->backend || strcmp(options->backend, "auto") == 0))
        return FAIL(error, CONV_ERROR_ARGUMENT,
                    "-d needs a back end, since each numbers its own devices: try -b opencl -d %d, "
                    "and see `conv devices`",
                    options->device);
    return CONV_OK;
}
