/* What the command says. Text from users, files and drivers is printed only through these. */
#ifndef CONV_CLI_MESSAGES_H
#define CONV_CLI_MESSAGES_H

#include <stdio.h>

#include "conv.h"

/* Each writes "conv: TEXT" as one line of standard error, from any thread. A caret and the text
 * above it follow that. */
void print_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
void print_note(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Control characters and bytes that are not UTF-8 come out as \xNN. */
void print_text(FILE *stream, const char *text);

/* A quoted JSON string. Bytes that are not UTF-8 come out as U+FFFD. */
void print_json_string(FILE *stream, const char *text);

static inline const char *plural(int64_t count) {
    return count == 1 ? "" : "s";
}

typedef struct quoted_text {
    char text[2048];
} quoted_text;

/* The text as one word of a shell command that a message suggests. */
quoted_text shell_word(const char *text);

/* Whether the stream is a terminal that takes escape sequences, as for a progress bar. */
bool is_terminal(FILE *stream);

typedef enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_RED, STYLE_GREEN, STYLE_YELLOW } style;

/* The escape sequence that starts the style, or "" off a terminal and under NO_COLOR. */
const char *style_code(FILE *stream, style wanted);

/* Whether the command line is at fault. */
bool is_misuse(conv_status status);

/* Ends a command: prints the error's message unless it is empty, checks that standard output was
 * written, and gives the exit status. */
int finish(conv_status status, const conv_error *error);

#endif
