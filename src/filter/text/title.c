#include "filter/text/title.h"

#include <string.h>

/* Outside ASCII, a word is more bytes than any one sign has. */
enum { WORD_LETTERS = 3, WORD_BYTES = 4 };

static void count_letters(span cell, row_census *row) {
    int letters = 0, wide_bytes = 0;
    for (const char *c = cell.start; c < cell.end; c++) {
        letters = is_letter(*c) ? letters + 1 : 0;
        wide_bytes = (*c & 0x80) ? wide_bytes + 1 : 0;
        if (letters >= WORD_LETTERS || wide_bytes >= WORD_BYTES)
            row->has_word = true;
        if (letters && !strchr("lIoOeE", *c))
            row->has_letter = true;
        if (is_digit(*c))
            row->has_digit = true;
    }
}

row_census census_take(cell_scanner cells) {
    row_census row = {.separator = cells.separator};
    for (span cell; scan_cell(&cells, &cell);) {
        if (span_length(cell) == 0) {
            row.indent += row.filled == 0;
            continue;
        }
        double value;
        bool is_number = cell_value(cell, &value);
        row.filled++;
        row.numbers += is_number;
        row.number_like += is_number || strchr("0123456789+-.#", *cell.start);
        if (!is_number)
            count_letters(cell, &row);
    }
    return row;
}

bool census_is_title(const row_census *row, int width) {
    if (row->filled != width) {
        if (row->numbers > 0)
            return row->has_word && 2 * row->numbers <= row->filled;
        return row->has_word || row->has_letter || !row->has_digit;
    }
    /* As wide as the weights: names of columns, or a sentence such as "Gaussian sigma 2". */
    if (row->numbers > 0)
        return row->has_word && row->separator == ' ' && 2 * row->number_like < row->filled;
    if (row->number_like == row->filled)
        return false;
    return row->has_word || (row->has_letter && width > 1);
}
