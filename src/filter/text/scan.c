#include "filter/text/scan.h"

#include <string.h>

#include "base/numbers.h"

/* A byte-order mark, and the no-break, thin, zero-width and wide spaces of pasted text. */
static const char *const unicode_blanks[] = {"\ufeff", "\u00a0", "\u2002", "\u2003",
                                             "\u2009", "\u200b", "\u202f", "\u3000"};

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

static bool is_blank(char c) {
    return c == ' ' || c == '\n';
}

static size_t blank_length(const char *text) {
    if (!(*text & 0x80))
        return *text == '\t' || *text == '\f' || *text == '\x1a'; /* DOS ends a file with 0x1a */
    for (int i = 0; i < COUNT_OF(unicode_blanks); i++)
        if (strncmp(text, unicode_blanks[i], strlen(unicode_blanks[i])) == 0)
            return strlen(unicode_blanks[i]);
    return 0;
}

/* Such as #N/A or #DIV/0!, which stands for a weight. */
static bool is_spreadsheet_error(const char *text) {
    size_t length = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0/");
    return length >= 2 && (is_one_of(text[1 + length], "!?") || memchr(text + 1, '/', length));
}

static bool starts_comment(const char *text, char before) {
    if (*text == '#')
        return is_blank(before) && !is_spreadsheet_error(text);
    if (*text == '%' || strncmp(text, "```", 3) == 0)
        return before == '\n';
    return *text == '/' && text[1] == '/' && is_blank(before);
}

void scan_clean(char *text) {
    for (char before = '\n'; *text;) {
        size_t blanks = starts_comment(text, before) ? strcspn(text, "\r\n") : blank_length(text);
        if (blanks) {
            memset(text, ' ', blanks);
            text += blanks;
            before = before == '\n' ? '\n' : ' ';
            continue;
        }
        if (*text == '\r')
            *text = text[1] == '\n' ? ' ' : '\n';
        before = *text++;
    }
}

/* Skips the code before an array's bracket, as in "k = np.array([". */
static const char *skip_assignment(const char *line) {
    if (!is_letter(*line))
        return line;
    for (const char *c = line; *c && *c != '\n'; c++) {
        if (!is_one_of(*c, "=("))
            continue;
        const char *after = c + 1 + strspn(c + 1, " ");
        if (is_one_of(*after, "[{"))
            return after;
    }
    return line;
}

/* Skips the punctuation after a closing bracket, as in "], dtype=float32);". */
static const char *skip_closing(const char *text) {
    text += strspn(text, " ,;)");
    if (strncmp(text, "dtype=", strlen("dtype=")) == 0)
        text += strcspn(text, ")\n");
    return text + strspn(text, " ;)");
}

bool scan_row(row_scanner *rows, span *row) {
    const char *c = rows->next + strspn(rows->next, " \n");
    if (!*c)
        return false;
    if (rows->depth == 0)
        c = skip_assignment(c);
    for (; is_one_of(*c, "[{ \n"); c++)
        rows->depth += !is_blank(*c);
    for (row->start = c; *c; c++) {
        if (*c == '\n' && rows->depth < 2)
            break;
        if (*c == ';' && (rows->semicolon_ends_row || rows->depth > 0))
            break;
        if (rows->depth > 0 && (*c == ']' || *c == '}'))
            break;
    }
    row->end = c;
    if (is_one_of(*c, "]}")) {
        rows->depth--;
        rows->next = skip_closing(c + 1);
    } else {
        rows->next = *c ? c + 1 : c;
    }
    return true;
}

static span trim(span text) {
    while (text.start < text.end && is_blank(*text.start))
        text.start++;
    while (text.start < text.end && is_blank(text.end[-1]))
        text.end--;
    return text;
}

static bool is_quoted(span text) {
    return span_length(text) >= 2 && is_one_of(*text.start, "\"'") &&
           memchr(text.start + 1, *text.start, span_length(text) - 1) == text.end - 1;
}

static span unquote(span text) {
    return is_quoted(text) ? trim((span){text.start + 1, text.end - 1}) : text;
}

/* Commas separate unless something else does and each lies between two digits: "0,25 0,5". */
static char find_separator(span row) {
    bool blank = false, comma = false, only_decimal_commas = true;
    for (const char *c = row.start; c < row.end; c++) {
        if (*c == ';' || *c == '|')
            return *c;
        blank = blank || is_blank(*c);
        if (*c != ',')
            continue;
        comma = true;
        if (c == row.start || c + 1 == row.end || !is_digit(c[-1]) || !is_digit(c[1]))
            only_decimal_commas = false;
    }
    return comma && !(blank && only_decimal_commas) ? ',' : ' ';
}

cell_scanner scan_cells(span row, char separator) {
    while (row.start < row.end && is_one_of(row.end[-1], " \n,;"))
        row.end--;
    /* A spreadsheet quotes a whole row that was pasted into one cell. */
    double value;
    if (is_quoted(row) && !cell_value(unquote(row), &value))
        row = unquote(row);
    if (!separator)
        separator = find_separator(row);
    return (cell_scanner){row, separator};
}

bool scan_cell(cell_scanner *cells, span *cell) {
    span rest = trim(cells->rest);
    if (rest.start == rest.end)
        return false;
    const char *c = rest.start;
    for (bool quoted = false; c < rest.end; c++) {
        quoted ^= *c == '"';
        if (!quoted && (cells->separator == ' ' ? is_blank(*c) : *c == cells->separator))
            break;
    }
    *cell = unquote(trim((span){rest.start, c}));
    cells->rest = (span){c < rest.end ? c + 1 : c, rest.end};
    return true;
}
