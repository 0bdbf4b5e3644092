/* Cutting a filter's text into rows, and rows into cells. */
#ifndef CONV_FILTER_TEXT_SCAN_H
#define CONV_FILTER_TEXT_SCAN_H

#include <string.h>

#include "base/number_text.h"

typedef struct span {
    const char *start, *end;
} span;

/* <ctype.h> would follow the locale. */
static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

/* A comma inside a cell is a decimal comma. */
static inline bool cell_value(span cell, double *value) {
    return number_parse(cell.start, (size_t)(cell.end - cell.start), ',', value);
}

/* Turns comments and blanks other than tabs into spaces, every kind of line end into '\n', and
 * full-width digits and signs into plain ones. */
void scan_clean(char *text);

typedef struct scanner {
    const char *next;        /* in cleaned text */
    bool semicolon_ends_row; /* between brackets it always does, as in MATLAB */
    char separator;          /* or 0, to take it from each row */
    int depth;               /* brackets still open */
} scanner;

typedef struct text_row {
    span text;
    char separator; /* ' ' stands for any run of blanks */
} text_row;

/* Rows end at a line's end or a closing bracket. Between nested brackets they may span lines. */
bool scan_row(scanner *in, text_row *row);

/* Takes a cell off the row. It comes without its quotes and outer blanks, and may be empty. */
bool scan_cell(text_row *row, span *cell);

#endif
