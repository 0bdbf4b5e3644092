#include "filter/text/ambiguity.h"

#define DIGITS "0123456789"

/* Whatever parts the numbers, and whatever stands around them, as in "kernel = 1,2,1". One number
 * is a row only at the line's end. */
static bool holds_row(span line, int width) {
    int run = 0;
    for (const char *c = line.start; c < line.end && (run < width || width == 1); c++) {
        span word = {c, c + strcspn(c, " \t\n,;|=:[]{}\"'")};
        double value;
        if (word.start < word.end) /* a colon starts a new run, so a time of day is none */
            run = !cell_value(word, &value) ? 0 : c > line.start && c[-1] == ':' ? 1 : run + 1;
        c = word.end;
    }
    return run >= width;
}

bool is_title(text_row line, int width) {
    bool has_word = false, has_digit = false;
    bool has_letter = false; /* one that is not typed for a digit */
    int letters = 0, wide_bytes = 0;
    for (const char *c = line.text.start; c < line.text.end; c++) {
        letters = is_letter(*c) ? letters + 1 : 0;
        wide_bytes = *c & 0x80 ? wide_bytes + 1 : 0;
        has_word |= letters >= 3 || wide_bytes >= 4; /* more bytes than any one sign has */
        has_letter |= letters && !strchr("lIoOeE", *c);
        has_digit |= is_digit(*c);
    }
    if (holds_row(line.text, width))
        return false;
    int cells = 0, numbers = 0, like_numbers = 0;
    for (span cell; scan_cell(&line, &cell);) {
        double value;
        bool is_number = cell_value(cell, &value);
        cells += cell.start < cell.end;
        numbers += is_number;
        like_numbers += is_number || is_one_of(*cell.start, DIGITS "+-.#");
    }
    if (cells != width)
        return numbers ? has_word && 2 * numbers <= cells : has_word || has_letter || !has_digit;
    /* As wide as the weights: a sentence such as "Gaussian sigma 2", or names of columns. */
    if (numbers)
        return has_word && line.separator == ' ' && 2 * like_numbers < cells;
    return like_numbers < cells && (has_word || (has_letter && width > 1));
}

const char *find_thousands_mark(scanner rows) {
    enum { POINT, COMMA };
    const char *open[2] = {0}; /* the first cell where the mark may group */
    bool is_decimal[2] = {0}, semicolons = false;
    for (text_row row; scan_row(&rows, &row);)
        for (span cell; scan_cell(&row, &cell);) {
            const char *digits = cell.start + is_one_of(*cell.start, "+-");
            const char *mark = digits;
            while (mark < cell.end && !is_one_of(*mark, ".,"))
                mark++;
            semicolons |= row.separator == ';';
            if (mark >= cell.end)
                continue;
            size_t before = strspn(digits, DIGITS);
            bool may_group = before >= 1 && before <= 3 && digits + before == mark &&
                             *digits != '0' && strspn(mark + 1, DIGITS) == 3 &&
                             mark + 4 == cell.end;
            is_decimal[*mark == ','] |= !may_group;
            if (may_group && !open[*mark == ','])
                open[*mark == ','] = cell.start;
        }
    if (open[COMMA] && !is_decimal[COMMA] && (is_decimal[POINT] || open[POINT] || !semicolons))
        return open[COMMA];
    return is_decimal[COMMA] && !is_decimal[POINT] ? open[POINT] : NULL;
}

/* "1,25" is taken for two weights, but "1,05" is not, nor a column that is all like "0,25". */
const char *find_decimal_column(scanner rows) {
    const char *padded = NULL, *several_digits = NULL;
    bool below_one = true;
    for (text_row row; scan_row(&rows, &row);) {
        if (row.text.start == row.text.end)
            continue;
        const char *whole = row.text.start + strspn(row.text.start, ",+-");
        const char *comma = whole + strspn(whole, DIGITS);
        if (*comma != ',' || comma + 1 + strspn(comma + 1, DIGITS) != row.text.end)
            return NULL;
        below_one &= whole + strspn(whole, "0") == comma;
        if (row.text.end - comma > 2) {
            several_digits = several_digits ? several_digits : comma;
            padded = padded || comma[1] != '0' ? padded : comma;
        }
    }
    return below_one ? several_digits : padded;
}

/* Tabs line up typed columns, but a spreadsheet puts one after every cell, empty or not. */
const char *find_spare_tab(scanner rows) {
    const char *found = NULL;
    ptrdiff_t indent = -1;
    for (text_row row; scan_row(&rows, &row);) {
        int column = 0;
        for (span cell; scan_cell(&row, &cell); column += cell.start < cell.end) {
            const char *before = cell.start - 1; /* the text starts after a line end */
            while (*before == '\t')
                before--;
            ptrdiff_t tabs = cell.start - 1 - before;
            if (column > 0 && (tabs == 0 || is_one_of(*before, " ,")))
                return NULL;
            indent = indent < 0 && *before == '\n' ? tabs : indent;
            if (!found && (column > 0 ? tabs > 1 : *before == '\n' && tabs != indent))
                found = cell.start;
        }
    }
    return found;
}
