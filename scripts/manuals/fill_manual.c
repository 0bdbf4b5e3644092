/* Copies a template from standard input, and fills its @PARTS@ from the commands' declarations. */
#include <stdio.h>

#include "base/numbers.h"
#include "cli/usage/help.h"

/* ---- The man page ---- */

static void print_roff(const char *text) {
    for (; *text; text++)
        printf("%s%c", *text == '-' ? "\\" : "", *text);
}

static void print_synopsis(const command_usage *usage) {
    print_roff(describe_call(usage).text);
    putchar('\n');
}

static void print_man_option(const option_row *option) {
    printf(".TP\n");
    if (option->letter)
        printf("\\fB\\-%c\\fR, ", option->letter);
    printf("\\fB\\-\\-");
    print_roff(option->name);
    printf("\\fR \\fI%s\\fR\n\\&", option->value ? option->value : "");
    print_roff(describe_option(option).text);
    putchar('\n');
}

static void print_man_command(const command_usage *usage) {
    printf(".SS conv %s\n", usage->name);
    print_roff(usage->description);
    putchar('\n');
    option_list options = usage_options(usage);
    for (int i = 0; i < options.count; i++)
        if (options.rows[i]->help)
            print_man_option(options.rows[i]);
    printf(".PP\n.EX\n");
    print_roff(usage->examples);
    printf(".EE\n");
}

/* ---- The completions, whose templates have a function for each kind of offer ---- */

static const char *const bash_offers[] = {[OFFER_NOTHING] = ":",
                                          [OFFER_FILES] = "_conv_offer_files",
                                          [OFFER_FILTERS] = "_conv_offer_filters",
                                          [OFFER_FORMATS] = "_conv_offer_formats"};
static const char *const zsh_offers[] = {[OFFER_NOTHING] = " ",
                                         [OFFER_FILES] = "_files",
                                         [OFFER_FILTERS] = "_conv_filters",
                                         [OFFER_FORMATS] = "_conv_formats"};

/* Of a choice such as constant:V, the user types what follows the colon. */
static void print_choices(const choice *choices) {
    for (; choices->name; choices++) {
        size_t length = strcspn(choices->name, ":");
        printf(" %.*s", (int)length + (choices->name[length] == ':'), choices->name);
    }
}

static void print_bash_value(const char *command, const option_row *option) {
    printf("    %s,--%s,*", command, option->name);
    if (option->letter)
        printf(" | %s,-%c,*", command, option->letter);
    printf(") %s", option->choices ? "_conv_offer_words" : bash_offers[option->offers]);
    if (option->choices)
        print_choices(option->choices);
    printf(" ;;\n");
}

/* The patterns match COMMAND,PREVIOUS WORD,TYPED. */
static void print_bash_command(const command_usage *usage) {
    option_list options = usage_options(usage);
    for (int i = 0; i < options.count; i++)
        if (options.rows[i]->help && options.rows[i]->value)
            print_bash_value(usage->name, options.rows[i]);
    printf("    %s,*,-*) _conv_offer_words", usage->name);
    for (int i = 0; i < options.count; i++)
        if (options.rows[i]->help)
            printf(" --%s", options.rows[i]->name);
    printf(" ;;\n    %s,*) %s", usage->name,
           *usage->name ? bash_offers[usage->operands] : "_conv_offer_words");
    for (int i = COMMAND_COURSE + 1; !*usage->name && i < COMMAND_COUNT; i++)
        printf(" %s", usages[i].name);
    printf(" ;;\n");
}

/* Inside single quotes and square brackets. */
static void print_zsh_text(const char *text) {
    for (; *text; text++)
        printf("%s%c", *text == '\'' ? "'\\'" : strchr("[]:", *text) ? "\\" : "", *text);
}

static void print_zsh_option(const option_row *option) {
    const char *equals = option->value ? "=" : "";
    printf(" \\\n        '");
    if (option->repeats)
        putchar('*');
    else if (option->letter)
        printf("(-%c --%s)", option->letter, option->name);
    if (option->letter)
        printf("'{-%c%s,--%s%s}'[", option->letter, option->value ? "+" : "", option->name, equals);
    else
        printf("--%s%s[", option->name, equals);
    print_zsh_text(option->help);
    putchar(']');
    if (option->value)
        printf(":%s:%s", option->value, option->choices ? "(" : zsh_offers[option->offers]);
    if (option->choices)
        print_choices(option->choices);
    printf("%s'", option->choices ? ")" : "");
}

static void print_zsh_command(const command_usage *usage) {
    printf("'%s')\n    _arguments -s -S", usage->name);
    option_list options = usage_options(usage);
    for (int i = 0; i < options.count; i++)
        if (options.rows[i]->help)
            print_zsh_option(options.rows[i]);
    if (usage->operands != OFFER_NOTHING)
        printf(" \\\n        '*:operand:%s'", zsh_offers[usage->operands]);
    if (!*usage->name) {
        printf(" \\\n        ':command:((");
        for (int i = COMMAND_COURSE + 1; i < COMMAND_COUNT; i++)
            printf(" %s\\:\"%s\"", usages[i].name, usages[i].summary);
        printf("))'");
    }
    printf("\n    ;;\n");
}

static void fill(const char *line) {
    static const struct {
        const char *line;
        void (*print)(const command_usage *);
    } parts[] = {{"@SYNOPSIS@\n", print_synopsis},
                 {"@COMMANDS@\n", print_man_command},
                 {"@BASH@\n", print_bash_command},
                 {"@ZSH@\n", print_zsh_command}};
    for (int part = 0; part < COUNT_OF(parts); part++)
        if (strcmp(line, parts[part].line) == 0) {
            for (int i = 0; i < COMMAND_COUNT; i++)
                parts[part].print(&usages[i]);
            return;
        }
    fputs(line, stdout);
}

int main(void) {
    for (char line[1024]; fgets(line, sizeof line, stdin);)
        fill(line);
    return fflush(stdout) != 0 || ferror(stdout) || ferror(stdin);
}
