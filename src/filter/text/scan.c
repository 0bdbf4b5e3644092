#include "filter/text/scan.h"

#include "base/numbers.h"

#define BLANKS " \t\n"

/* DOS's end of file, a byte-order mark, and the no-break, thin and wide spaces of pasted text. */
static size_t odd_blank_length(const char *text) {
    static const char *const blanks[] = {"\f",     "\x1a",   "\ufeff", "\u00a0", "\u2002",
                                         "\u2003", "\u2009", "\u200b", "\u202f", "\u3000"};
    for (int i = 0; i < COUNT_OF(blanks); i++)
        if (*text == *blanks[i] && strncmp(text, blanks[i], strlen(blanks[i])) == 0)
            return strlen(blanks[i]);
    return 0;
}

/* A spreadsheet's #N/A or #DIV/0! is no comment: it stands for a weight. */
static bool starts_comment(const char *text, char before) {
    if (*text == '%' || strncmp(text, "```", 3) == 0)
        return before == '\n';
    if (!is_one_of(before, BLANKS) || *text != '#')
        return is_one_of(before, BLANKS) && strncmp(text, "//", 2) == 0;
    size_t length = strspn(text + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0/");
    return length < 2 || !(is_one_of(text[1 + length], "!?") || memchr(text + 1, '/', length));
}

/* East Asian keyboards type U+FF01 to U+FF5E, which are ASCII's '!' to '~' in the same order. */
static void narrow_full_width(char *text) {
    char *to = text;
    for (const unsigned char *c = (unsigned char *)text; *c; c++) {
        bool is_wide = c[0] == 0xEF && (c[1] == 0xBC || c[1] == 0xBD) && (c[2] & 0xC0) == 0x80;
        int ascii = is_wide ? ' ' + (c[1] - 0xBC) * 64 + (c[2] - 0x80) : 0;
        if (ascii >= '!' && ascii <= '~') {
            *to++ = (char)ascii;
            c += 2;
        } else {
            *to++ = (char)*c;
        }
    }
    *to = '\0';
}

void scan_clean(char *text) {
    narrow_full_width(text);
    for (char before = '\n'; *text; text++) {
        memset(text, ' ',
               starts_comment(text, before) ? strcspn(text, "\r\n") : odd_blank_length(text));
        if (*text == '\r')
            *text = text[1] == '\n' ? ' ' : '\n';
        if (before != '\n' || !is_one_of(*text, BLANKS))
            before = *text;
    }
}

static span trim(span text) {
    while (text.start < text.end && is_one_of(*text.start, BLANKS))
        text.start++;
    while (text.start < text.end && is_one_of(text.end[-1], BLANKS))
        text.end--;
    return text;
}

static span unquote(span text) {
    bool is_quoted = text.end - text.start >= 2 && is_one_of(*text.start, "\"'") &&
                     strchr(text.start + 1, *text.start) == text.end - 1;
    return is_quoted ? trim((span){text.start + 1, text.end - 1}) : text;
}

/* Skips the code before an array's bracket, as in "k = np.array([". */
static const char *skip_assignment(const char *line) {
    for (const char *c = line; is_letter(*line) && *c && *c != '\n'; c++)
        if (is_one_of(*c, "=(") && is_one_of(c[1 + strspn(c + 1, " \t")], "[{"))
            return c + 1;
    return line;
}

/* Skips the code after it, as in "], dtype=float32);". */
static const char *skip_closing(const char *text) {
    text += strspn(text, " \t,;)");
    if (strncmp(text, "dtype=", strlen("dtype=")) == 0)
        text += strcspn(text, ")\n");
    return text + strspn(text, " \t;)");
}

/* Commas separate unless something else does and each lies between two digits: "0,25 0,5". */
static char find_separator(span row, char named) {
    bool blank = false, comma = false, only_decimal_commas = true;
    for (const char *c = row.start; c < row.end; c++) {
        if (named ? *c == named : *c == ';' || *c == '|')
            return *c;
        blank |= is_one_of(*c, BLANKS);
        comma |= *c == ',';
        only_decimal_commas &= *c != ',' || (c > row.start && is_digit(c[-1]) && is_digit(c[1]));
    }
    return !named && comma && !(blank && only_decimal_commas) ? ',' : ' ';
}

bool scan_row(scanner *in, text_row *row) {
    const char *c = in->next + strspn(in->next, BLANKS);
    if (!*c)
        return false;
    for (c = in->depth ? c : skip_assignment(c); is_one_of(*c, "[{" BLANKS); c++)
        in->depth += is_one_of(*c, "[{");
    const char *ends = in->depth > 1 ? ";]}" : in->depth ? ";]}\n" : ";\n";
    span text = {c, c + strcspn(c, in->depth || in->semicolon_ends_row ? ends : "\n")};
    bool closes = is_one_of(*text.end, "]}");
    in->depth -= closes;
    in->next = closes ? skip_closing(text.end + 1) : text.end + (*text.end != '\0');
    while (text.start < text.end && is_one_of(text.end[-1], ",;" BLANKS))
        text.end--;
    double value;
    if (!cell_value(unquote(text), &value)) /* a spreadsheet quotes a row pasted into one cell */
        text = unquote(text);
    *row = (text_row){text, find_separator(text, in->separator)};
    return true;
}

bool scan_cell(text_row *row, span *cell) {
    span rest = trim(row->text);
    const char *c = rest.start;
    for (bool quoted = false; c < rest.end; c++) {
        quoted ^= *c == '"';
        if (!quoted && (row->separator == ' ' ? is_one_of(*c, BLANKS) : *c == row->separator))
            break;
    }
    *cell = unquote(trim((span){rest.start, c}));
    row->text = (span){c + (c < rest.end), rest.end};
    return rest.start < rest.end;
}
