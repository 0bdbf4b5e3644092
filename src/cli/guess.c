#include "cli/guess.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/numbers.h"
#include "cli/apply/paths.h"
#include "cli/messages.h"
#include "io/format.h"

#define EXAMPLE_FILTER "gaussian:2"

enum { MOST_INPUTS_SHOWN = 4 };

/* Options of other tools, and the filter that each stands for when no other is named. */
static const struct {
    const char *option, *filter;
} filter_options[] = {
    {"sigma", "gaussian"},   {"blur", "gaussian"}, {"gaussian-blur", "gaussian"},
    {"radius", "disk"},      {"size", "box"},      {"ksize", "box"},
    {"amount", "unsharp"},   {"length", "motion"}, {"angle", "motion"},
    {"wavelength", "gabor"},
};

typedef struct guess {
    const char *filter;         /* the first, as it was typed; or NULL */
    const char *formula;        /* or NULL */
    const char *implied_filter; /* by one of filter_options; or NULL */
    command_text numbers;       /* of those options, as in ":2,0.8" */
    command_text options, inputs;
    int input_count;
    const char *first_input, *output; /* or NULL */
    const char *unmade;               /* the last file, if it does not exist and follows an input */
} guess;

/* What does not fit is left out whole. */
static void add_text(command_text *line, const char *joint, const char *text) {
    size_t used = strlen(line->text);
    if (used + strlen(joint) + strlen(text) < sizeof line->text)
        stpcpy(stpcpy(line->text + used, joint), text);
}

static void add_word(command_text *line, const char *word) {
    add_text(line, " ", shell_word(word).text);
}

static const conv_filter_name *find_name(const char *word) {
    size_t length = strcspn(word, ":=");
    const conv_filter_name *named;
    for (int i = 0; (named = conv_filter_name_at(i)); i++)
        if (strlen(named->name) == length && strncasecmp(word, named->name, length) == 0)
            break;
    return named;
}

static const char *implied_by(const char *word) {
    const char *name = word + strspn(word, "-");
    size_t length = strcspn(name, "=");
    for (int i = 0; i < COUNT_OF(filter_options); i++)
        if (strlen(filter_options[i].option) == length &&
            strncmp(name, filter_options[i].option, length) == 0)
            return filter_options[i].filter;
    const conv_filter_name *named = find_name(name);
    return named ? named->name : NULL;
}

bool guess_is_filter_option(const char *word) {
    return word[0] == '-' && implied_by(word);
}

static bool is_filter(const char *text) {
    conv_filter *filter;
    conv_status status = conv_filter_from_text(text, strlen(text), false, NULL, MIB, &filter, NULL);
    conv_filter_destroy(filter);
    return status != CONV_ERROR_ARGUMENT;
}

/* ImageMagick writes RADIUSxSIGMA+AMOUNT+THRESHOLD. */
static void take_numbers(guess *found, const char *text) {
    text = strchr(text, 'x') ? strchr(text, 'x') + 1 : text;
    for (int count = 0; count < 2; count++) {
        char *end, number[32];
        double value = strtod(text, &end);
        if (end == text)
            return;
        int unit = 0;
        while (isalpha((unsigned char)end[unit]) && unit < 8)
            unit++;
        snprintf(number, sizeof number, "%g%.*s", value, unit, end);
        end += unit;
        add_text(&found->numbers, *found->numbers.text ? "," : ":", number);
        text = end + (*end == ',');
    }
}

static void take_input(guess *found, const char *word) {
    found->first_input = found->input_count++ ? found->first_input : word;
    add_word(&found->inputs, word);
}

static void take_operand(guess *found, const char *word) {
    bool exists = access(word, F_OK) == 0;
    if (!exists && !found->filter && (find_name(word) || strpbrk(word, ";[")) &&
        !format_by_file_name(word)) {
        found->filter = word;
    } else if (exists || format_by_file_name(word) || strchr(word, '/') || strcmp(word, "-") == 0) {
        if (found->unmade)
            take_input(found, found->unmade);
        found->unmade = !exists && found->input_count > 0 ? word : NULL;
        if (!found->unmade)
            take_input(found, word);
    } else {
        take_numbers(found, word);
    }
}

/* Returns how many words the option takes up. */
static int take_option(guess *found, const option_list *options, char *const *words) {
    const option_row *option = usage_find_option(options, words[0]);
    const char *equals = strchr(words[0], '='), *value = equals ? equals + 1 : words[1];
    if (!option) {
        found->implied_filter =
            found->implied_filter ? found->implied_filter : implied_by(words[0]);
        if (equals && implied_by(words[0]))
            take_numbers(found, value);
        return 1;
    }
    if (option->value && !value)
        return 1;
    if (option->offers == OFFER_FILTERS && !found->filter) {
        found->filter = value;
    } else if (option->letter == 'e') {
        found->formula = value;
    } else if (option->letter == 'o') {
        found->output = value;
    } else if (option->letter == 'i') {
        take_input(found, value);
    } else {
        add_text(&found->options, " --", option->name);
        if (option->value)
            add_word(&found->options, value);
    }
    return option->value && !equals ? 2 : 1;
}

/* A name without the numbers that it needs gets those that were typed apart, or their names. */
static command_text complete_filter(const guess *found) {
    const char *typed = found->filter           ? found->filter
                        : found->implied_filter ? found->implied_filter
                                                : EXAMPLE_FILTER;
    command_text filter = {""};
    add_text(&filter, "", typed);
    const conv_filter_name *named = find_name(typed);
    if (!named && found->implied_filter && access(typed, F_OK) != 0 &&
        isalpha((unsigned char)*typed))
        named = find_name(found->implied_filter);
    if (!named || is_filter(typed))
        return filter;
    snprintf(filter.text, sizeof filter.text, "%s%.99s", named->name, found->numbers.text);
    if (!is_filter(filter.text))
        snprintf(filter.text, sizeof filter.text, "%s%s%s", named->name,
                 *named->parameters ? ":" : "", named->parameters);
    return filter;
}

static void add_output(const guess *found, command_text *line) {
    add_text(line, " ", "-o");
    if (found->output || found->unmade)
        add_word(line, found->output ? found->output : found->unmade);
    else if (found->input_count != 1 || path_has_kind(found->first_input, S_IFDIR))
        add_word(line, "filtered/");
    else
        add_text(line, " filtered",
                 format_by_file_name(found->first_input) ? path_extension(found->first_input)
                                                         : ".tif");
}

command_text guess_command(command_id command, char *const *words) {
    option_list options = usage_options(&usages[command]);
    guess found = {0};
    while (*words)
        if ((*words)[0] == '-' && (*words)[1])
            words += take_option(&found, &options, words);
        else
            take_operand(&found, *words++);
    if (found.output && found.unmade)
        take_input(&found, found.unmade);
    if (found.input_count == 0 && !strstr(found.options.text, " --files-from "))
        take_input(&found, "photo.jpg");

    command_text line = {"conv"};
    add_word(&line, usages[command].name);
    add_word(&line, command == COMMAND_DECONVOLVE ? "--psf" : found.formula ? "-e" : "-f");
    add_word(&line, found.formula ? found.formula : complete_filter(&found).text);
    add_text(&line, "", found.options.text);
    add_text(&line, "", found.input_count > MOST_INPUTS_SHOWN ? " INPUT..." : found.inputs.text);
    add_output(&found, &line);
    return line;
}
