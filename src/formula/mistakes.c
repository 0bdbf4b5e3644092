/* A formula's first mistake, with a caret under it. */
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "formula/parser.h"

/* Bytes of a long line that are shown on each side of the caret. */
enum { CONTEXT = 60, LONGEST_CAUSE = 700 };

bool parser_check(parser *self, const char *place, conv_status status, const conv_error *why) {
    if (self->status == CONV_OK && status != CONV_OK) {
        self->status = status;
        self->mistake = place;
        self->error = *why;
    }
    return self->status == CONV_OK;
}

expression_id parser_fail(parser *self, const char *place, const char *format, ...) {
    conv_error why;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why.message, sizeof why.message, format, arguments);
    va_end(arguments);
    parser_check(self, place, CONV_ERROR_ARGUMENT, &why);
    return NO_EXPRESSION;
}

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

conv_status parser_report(const parser *self, const char *text, conv_error *error) {
    if (self->status == CONV_OK || !self->mistake || !text)
        return FAIL(error, self->status, "%s", self->error.message);
    const char *first = self->mistake, *end = self->mistake;
    while (first > text && first[-1] != '\n' && self->mistake - first < CONTEXT)
        first--;
    while (first < self->mistake && continues_character(*first))
        first++;
    while (*end && *end != '\n' && end - self->mistake < CONTEXT)
        end++;
    while (end > self->mistake && continues_character(*end))
        end--;
    const char *opening = first > text && first[-1] != '\n' ? "..." : "";
    char line[2 * CONTEXT + 1] = "";
    int column = (int)strlen(opening);
    for (const char *byte = first; byte < end; byte++) {
        line[byte - first] = *byte;
        if ((unsigned char)*byte < ' ' || *byte == '\x7f')
            line[byte - first] = ' ';
        column += byte < self->mistake && !continues_character(*byte);
    }
    return FAIL(error, self->status, "%.*s\n  %s%s%s\n  %*s^", LONGEST_CAUSE, self->error.message,
                opening, line, *end && *end != '\n' ? "..." : "", column, "");
}
