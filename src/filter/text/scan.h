/* Cutting a filter's text into rows, and rows into cells. */
#ifndef CONV_FILTER_TEXT_SCAN_H
#define CONV_FILTER_TEXT_SCAN_H

#include <stdbool.h>
#include <stddef.h>

#include "base/number_text.h"

typedef struct span {
    const char *start, *end;
} span;

static inline size_t span_length(span text) {
    return (size_t)(text.end - text.start);
}

/* <ctype.h> would follow the locale. */
static inline bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/* Turns comments and every kind of blank into spaces, and every kind of line end into '\n'. */
void scan_clean(char *text);

/* Rows end at a line's end or a closing bracket. Between nested brackets they may span lines. */
typedef struct row_scanner {
    const char *next;        /* in cleaned text */
    bool semicolon_ends_row; /* between brackets it always does, as in MATLAB */
    int depth;               /* brackets still open */
} row_scanner;

bool scan_row(row_scanner *rows, span *row);

typedef struct cell_scanner {
    span rest;
    char separator; /* ' ' stands for any run of blanks */
} cell_scanner;

/* Pass 0 to take the separator from the row itself. */
cell_scanner scan_cells(span row, char separator);

/* The cell comes without its quotes and outer blanks, and may be empty. */
bool scan_cell(cell_scanner *cells, span *cell);

/* A comma inside a cell is a decimal comma. */
static inline bool cell_value(span cell, double *value) {
    return number_parse(cell.start, span_length(cell), ',', value);
}

#endif
