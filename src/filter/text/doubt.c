#include "filter/text/doubt.h"

#include <string.h>

static bool is_digits(span text) {
    for (const char *c = text.start; c < text.end; c++)
        if (!is_digit(*c))
            return false;
    return text.start < text.end;
}

static span without_sign(span cell) {
    cell.start += *cell.start == '-' || *cell.start == '+';
    return cell;
}

static void observe_mark(mark_use *use, char mark, span cell) {
    const char *found = memchr(cell.start, mark, span_length(cell));
    if (!found)
        return;
    span before = {without_sign(cell).start, found}, after = {found + 1, cell.end};
    bool may_group = is_digits(before) && span_length(before) <= 3 && *before.start != '0' &&
                     is_digits(after) && span_length(after) == 3;
    if (!may_group)
        use->is_decimal = true;
    else if (!use->open)
        use->open = cell.start;
}

/* One column with decimal commas looks like two columns of whole numbers. */
static void observe_split_decimal(doubts *seen, span cell, double value, int column,
                                  char separator) {
    if (column == 0) {
        seen->not_split_decimals |= separator != ',' || !is_digits(without_sign(cell));
        seen->whole_parts |= value != 0;
        return;
    }
    seen->not_split_decimals |= !is_digits(cell) || cell.start[-1] != ',';
    if (span_length(cell) > 1 && !seen->split_decimal)
        seen->split_decimal = cell.start;
    if (span_length(cell) > 1 && *cell.start == '0' && !seen->padded_decimal)
        seen->padded_decimal = cell.start;
}

void doubts_observe(doubts *seen, span cell, double value, int row, int column, char separator) {
    observe_mark(&seen->point, '.', cell);
    observe_mark(&seen->comma, ',', cell);
    seen->semicolons |= separator == ';';
    observe_split_decimal(seen, cell, value, column, separator);
    if (row == 0)
        seen->not_column_numbers |=
            separator != ',' || !is_digits(cell) || value != seen->first_row_width++;
    else if (row == 1 && column == 0)
        seen->not_column_numbers |= value == seen->first_row_width;
}

/* Tabs line up typed columns, but a spreadsheet puts one after every cell, empty or not. */
void doubts_observe_tabs(doubts *seen, span before, span cell, int column) {
    const char *run = before.end;
    while (run > before.start && run[-1] == '\t')
        run--;
    size_t tabs = (size_t)(before.end - run);
    bool starts_line = run == before.start || run[-1] == '\n' || run[-1] == '\r';
    bool spare = column > 0 ? tabs > 1 : starts_line && seen->indent_known && tabs != seen->indent;
    if (spare && !seen->after_spare_tab)
        seen->after_spare_tab = cell.start;
    seen->spaced |= column > 0 && (tabs == 0 || run[-1] == ' ' || run[-1] == ',');
    if (starts_line) {
        seen->indent = tabs;
        seen->indent_known = true;
    }
}

static const char *find_grouping(const doubts *seen) {
    if (seen->comma.open && !seen->comma.is_decimal &&
        (seen->point.is_decimal || seen->point.open || !seen->semicolons))
        return seen->comma.open;
    return seen->comma.is_decimal && !seen->point.is_decimal ? seen->point.open : NULL;
}

const char *doubts_verdict(const doubts *seen, int width, int height, bool size_given,
                           const char **where) {
    *where = find_grouping(seen);
    if (*where)
        return "a mark before three digits may start the decimals or group thousands; write "
               "decimal points and no grouping";
    if (size_given)
        return NULL;
    *where = seen->after_spare_tab;
    if (*where && !seen->spaced)
        return "a tab may line up the columns or stand for an empty cell; write 0 for no weight, "
               "and one tab between weights";
    *where = seen->whole_parts ? seen->padded_decimal : seen->split_decimal;
    if (width == 2 && !seen->not_split_decimals && *where)
        return "the comma may start the decimals or a second column; write decimal points, or a "
               "space after each comma";
    *where = NULL;
    if (width > 2 && height == width + 1 && !seen->not_column_numbers)
        return "the first row may be weights or the columns' numbers; write its weights as 0.0, "
               "1.0 and so on, or remove it (header=False in pandas)";
    return NULL;
}
