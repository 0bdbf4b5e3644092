#include "cli/usage/help.h"

#include <stdarg.h>
#include <stdio.h>

enum { COLUMNS = 100, HELP_COLUMN = 28, GAP = 2, CALL_COLUMNS = 64 };

__attribute__((format(printf, 2, 3))) static void append(phrase *to, const char *format, ...) {
    size_t used = strlen(to->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(to->text + used, sizeof to->text - used, format, arguments);
    va_end(arguments);
}

phrase describe_option(const option_row *option) {
    phrase words = {""};
    append(&words, "%s", option->help);
    for (const choice *each = option->choices; each && each->name; each++) {
        const char *joint = each == option->choices ? ": " : each[1].name ? ", " : " or ";
        append(&words, "%s%s", joint, each->name);
        if (each->meaning)
            append(&words, " (%s)", each->meaning);
    }
    if (option->high)
        append(&words, ", %d to %d", option->low, option->high);
    if (option->initial || option->absent)
        append(&words, "; default: %s", option->initial ? option->initial : option->absent);
    return words;
}

phrase describe_call(const command_usage *usage) {
    phrase words = {"conv"};
    if (*usage->name)
        append(&words, " %s", usage->name);
    if (*usage->arguments)
        append(&words, " %s", usage->arguments);
    return words;
}

/* The cursor stands at `indent` already. */
static void print_wrapped(const char *text, int indent) {
    for (int room = COLUMNS - indent; (int)strlen(text) > room;) {
        int length = room;
        while (text[length] != ' ')
            length--;
        printf("%.*s\n%*s", length, text, indent, "");
        text += length + 1;
    }
    puts(text);
}

static void print_option(const option_row *option) {
    phrase names = {""};
    if (option->letter)
        append(&names, "-%c, ", option->letter);
    append(&names, "%s--%s", option->letter ? "" : "    ", option->name);
    if (option->value)
        append(&names, " %s", option->value);
    int used = printf("  %s", names.text);
    if (used + GAP > HELP_COLUMN) {
        putchar('\n');
        used = 0;
    }
    printf("%*s", HELP_COLUMN - used, "");
    print_wrapped(describe_option(option).text, HELP_COLUMN);
}

static void print_groups(const command_usage *usage) {
    for (int i = 0; i < MOST_GROUPS && usage->groups[i].title; i++) {
        printf("\n%s:\n", usage->groups[i].title);
        for (const option_row *const *row = usage->groups[i].options; *row; row++)
            if ((*row)->help)
                print_option(*row);
    }
    if (usage->groups[0].title)
        print_option(&help_option);
}

static void print_overview(void) {
    for (int i = 0; i < COMMAND_COUNT; i++)
        printf("%-7s%-*s%s\n", i ? "" : "Usage:", CALL_COLUMNS, describe_call(&usages[i]).text,
               usages[i].summary);
    puts("\nFilters images and volumes, on a CPU or a GPU. Each command has its own --help.");
}

void print_help(const command_usage *usage) {
    bool is_first_page = usage == &usages[COMMAND_COURSE];
    if (is_first_page)
        print_overview();
    else
        printf("Usage: %s\n", describe_call(usage).text);
    putchar('\n');
    print_wrapped(usage->description, 0);
    print_groups(usage);
    puts("\nExamples:");
    for (const char *line = usage->examples; *line; line = strchr(line, '\n') + 1)
        printf("  %.*s\n", (int)strcspn(line, "\n"), line);
    if (is_first_page)
        puts("\nExit status: 0 done, 1 a file or device failed, 2 wrong usage, 3 verification "
             "failed.");
}
