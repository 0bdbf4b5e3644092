#include "filter/text/text.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/filter.h"
#include "filter/text/ambiguity.h"

enum { LONGEST_QUOTE = 40 };

typedef struct row_shape {
    span text;
    int indent, width; /* in cells: empty ones first, then weights */
} row_shape;

typedef struct reader {
    char *text; /* cleaned, and with a line end before it */
    bool is_file;
    int depth; /* pages, each of as many rows */
    int64_t text_bytes, memory;
    conv_error *error;
    double *weights; /* with room for all that the text can hold */
    int count, height;
    row_shape first, misfit; /* the first row, and the first that is not shaped like it */
    int64_t header;          /* N, when the first row may be the course's header; or 0 */
} reader;

static int line_number(const reader *in, const char *position) {
    int number = 1;
    for (const char *c = in->text; c < position; c++)
        number += *c == '\n' || (!in->is_file && (*c == ';' || *c == ']'));
    return number;
}

#define LINE(in) ((in)->is_file ? "line" : "row")
#define FAIL_AT(in, position, ...)                                                                 \
    (error_format((in)->error, __VA_ARGS__),                                                       \
     error_prefix((in)->error, "%s %d", LINE(in), line_number(in, position)),                      \
     (in)->is_file ? CONV_ERROR_DATA : CONV_ERROR_ARGUMENT)
#define EMPTY_FIRST_CELL                                                                           \
    "the first cell is empty; write 0 for no weight, or remove the labels if the rows and "        \
    "columns have them (index=False, header=False in pandas)"

/* As in 1,250.5 or 1.250,5. */
static bool has_both_marks(span cell) {
    size_t length = (size_t)(cell.end - cell.start);
    return strspn(cell.start, "0123456789+-.,") >= length && memchr(cell.start, '.', length) &&
           memchr(cell.start, ',', length);
}

static conv_status read_weight(reader *in, span cell, char separator) {
    double value;
    const char *fault = NULL;
    if (cell_value(cell, &value))
        fault = !isfinite(value)      ? "not a finite number"
                : isinf((float)value) ? "too large for a 32-bit float"
                                      : NULL;
    else if (has_both_marks(cell))
        fault = "not a number; write a decimal point and no thousands marks";
    else if (separator == ';' && cell.start + strcspn(cell.start, " \t,") < cell.end)
        fault = "not a number; in a file ';' separates columns, so give each row its own line, and "
                "write no thousands marks";
    else if (in->is_file && is_letter(*cell.start))
        fault = "not a number; write only numbers, or start the line with # if it is a comment";
    else
        fault = "not a number";
    if (fault)
        return FAIL_AT(in, cell.start, "'%.*s' is %s",
                       (int)min64(cell.end - cell.start, LONGEST_QUOTE), cell.start, fault);
    in->weights[in->count++] = value;
    return filter_check_memory(in->text_bytes + (int64_t)in->count * FILTER_BYTES_PER_WEIGHT,
                               in->memory, in->error);
}

static conv_status read_row(reader *in, text_row cells) {
    row_shape row = {.text = cells.text};
    int empty = 0;
    for (span cell; scan_cell(&cells, &cell);) {
        empty += cell.start == cell.end;
        row.indent = row.width ? row.indent : empty;
        if (cell.start == cell.end)
            continue;
        if (empty > row.indent)
            return FAIL_AT(in, cell.start, "cell %d is empty; write 0 for no weight",
                           row.indent + row.width + 1);
        TRY(read_weight(in, cell, cells.separator));
        /* Below the course's header, the weights may be laid out in any way. */
        if (max64(row.width++, in->height) >= CONV_MAX_FILTER_SIDE &&
            (in->header > CONV_MAX_FILTER_SIDE || in->count > 1 + in->header * in->header))
            return FAIL_AT(in, cell.start, "a side of the filter is over the limit of %d",
                           CONV_MAX_FILTER_SIDE);
    }
    if (row.width > 0 && in->height++ == 0) {
        double side = in->weights[0];
        if (in->is_file && row.width == 1 && side >= 1 && side <= 0x1p30 && side == floor(side))
            in->header = (int64_t)side;
        in->first = row;
    } else if (row.width > 0 && !in->misfit.width &&
               (row.width != in->first.width || row.indent != in->first.indent)) {
        in->misfit = row;
    }
    return CONV_OK;
}

/* Returns the row's shape, and whether all its filled cells are numbers. */
static bool measure_row(text_row cells, row_shape *row) {
    bool only_numbers = true;
    *row = (row_shape){.text = cells.text};
    for (span cell; scan_cell(&cells, &cell);) {
        double value;
        row->width += cell.start < cell.end;
        row->indent += row->width == 0;
        only_numbers &= cell.start == cell.end || cell_value(cell, &value);
    }
    return only_numbers && row->width > 0;
}

/* In a single column, "1.0" above one more weight is a weight itself. */
static bool has_header(const reader *in) {
    return in->header && in->count == 1 + in->header * in->header &&
           (in->misfit.width || !memchr(in->first.text.start, '.',
                                        (size_t)(in->first.text.end - in->first.text.start)));
}

static conv_status check_shape(const reader *in) {
    const row_shape *first = &in->first, *misfit = &in->misfit;
    if (!misfit->width && in->height <= CONV_MAX_FILTER_SIDE)
        return CONV_OK;
    if (in->header > CONV_MAX_FILTER_SIDE)
        return FAIL_AT(in, first->text.start, "the filter's size, %d, is over the limit of %d",
                       (int)in->header, CONV_MAX_FILTER_SIDE);
    if (in->header && misfit->width != 1)
        return FAIL_AT(in, first->text.start,
                       "a lone %d announces %d weights, but %d follow; correct that size or "
                       "remove it",
                       (int)in->header, (int)(in->header * in->header), in->count - 1);
    if (first->indent != misfit->indent)
        return FAIL_AT(in, (first->indent > misfit->indent ? first : misfit)->text.start,
                       EMPTY_FIRST_CELL);
    return FAIL_AT(in, misfit->text.start, "%d weight%s, but %s %d has %d; every row needs as many",
                   misfit->width, misfit->width == 1 ? "" : "s", LINE(in),
                   line_number(in, first->text.start), first->width);
}

/* Whether the first row is "0,1,2" and so on above a square, and the next does not count on. */
static bool may_number_columns(const reader *in) {
    const row_shape *first = &in->first;
    bool counts =
        first->width > 2 && in->height == first->width + 1 &&
        first->text.start + strspn(first->text.start, "0123456789,\" ") >= first->text.end &&
        first->text.start + strcspn(first->text.start, ",") < first->text.end;
    for (int i = 0; counts && i <= first->width; i++)
        counts = (in->weights[i] == i) == (i < first->width);
    return counts;
}

static conv_status refuse_ambiguity(const reader *in, scanner rows) {
    const char *where;
    if ((where = find_thousands_mark(rows)))
        return FAIL_AT(in, where,
                       "a mark before three digits may start the decimals or group thousands; "
                       "write decimal points and no grouping");
    if (has_header(in))
        return CONV_OK;
    if ((where = find_spare_tab(rows)))
        return FAIL_AT(in, where,
                       "a tab may line up the columns or stand for an empty cell; write 0 for no "
                       "weight, and one tab between weights");
    if (in->first.width == 2 && (where = find_decimal_column(rows)))
        return FAIL_AT(in, where,
                       "the comma may start the decimals or a second column; write decimal "
                       "points, or a space after each comma");
    if (may_number_columns(in))
        return FAIL_AT(in, in->first.text.start,
                       "the first row may be weights or the columns' numbers; write its weights "
                       "as 0.0, 1.0 and so on, or remove it (header=False in pandas)");
    return CONV_OK;
}

/* The lines before `end` can be judged only once the weights' width is known. A name before the
 * row that a square lacks, as in "kernel = 1,2,1", is returned in `label`. */
static conv_status check_titles(reader *in, scanner rows, const char *end, span *label) {
    int width = has_header(in) ? (int)in->header : in->first.width;
    for (text_row line; rows.next < end && scan_row(&rows, &line);) {
        row_shape title;
        measure_row(line, &title);
        if (title.width > 0 && !is_title(line, width ? width : 2)) {
            const char *mark = line.text.start + strcspn(line.text.start, "=:");
            if (is_letter(*line.text.start) && mark < line.text.end && !in->header &&
                in->height + 1 == max64(width, 1))
                *label = (span){line.text.start, mark + 1};
            return read_row(in, line);
        }
        if (width > 1 && title.indent == in->first.indent + 1 && title.width == width - 1)
            return FAIL_AT(in, line.text.start, EMPTY_FIRST_CELL);
    }
    return CONV_OK;
}

static conv_status read_weights(reader *in, span *label) {
    scanner rows = {.next = in->text, .semicolon_ends_row = !in->is_file};
    const char *top = in->text + strspn(in->text, " \t\n\"");
    if (in->is_file && strncasecmp(top, "sep=", 4) == 0) { /* Excel's way to name the separator */
        rows.separator = top[4] == '\n' ? '\0' : top[4] == '\t' ? ' ' : top[4];
        rows.next = top + strcspn(top, "\n");
    }
    scanner titles = rows, ahead = rows;
    text_row row;
    for (row_shape shape; in->is_file && scan_row(&ahead, &row) && !measure_row(row, &shape);)
        rows = ahead;
    for (ahead = rows; scan_row(&ahead, &row);)
        TRY(read_row(in, row));
    TRY(check_titles(in, titles, rows.next, label));
    if (ahead.depth > 0)
        return FAIL_AT(in, ahead.next - 1, "a bracket is still open at the end");
    if (in->count == 0)
        return FAIL_AT(in, in->text, "%s; write rows of numbers, such as 1 2 1",
                       *in->text ? "there are no weights" : "the filter is empty");
    if (!has_header(in))
        TRY(check_shape(in));
    return refuse_ambiguity(in, rows);
}

static conv_status read_filter(reader blank, conv_filter **filter) {
    reader in = blank;
    span label = {0};
    conv_status status = read_weights(&in, &label);
    if (label.start) {
        memset(in.text + (label.start - in.text), ' ', (size_t)(label.end - label.start));
        in = blank;
        status = read_weights(&in, &label);
    }
    TRY(status);
    int skipped = has_header(&in), width = skipped ? (int)in.header : in.first.width;
    int height = skipped ? width : in.height;
    if (height % in.depth != 0)
        return FAIL_AT(&in, in.text, "%d rows do not make %d equal pages, one for each '# z ='",
                       height, in.depth);
    TRY(filter_allocate(width, height / in.depth, in.depth, 1, filter, in.error));
    for (int i = skipped; i < in.count; i++)
        (*filter)->weights[i - skipped] = in.weights[i];
    return CONV_OK;
}

/* `conv filters` heads each page of a 3-D filter with a comment, and each term of a magnitude or
 * filter of a chain. Without those, their rows would pass for one tall filter. */
static conv_status read_headings(reader *in) {
    const char *part = strstr(in->text, "\n# hypot, term 2 of ");
    if (part || (part = strstr(in->text, "\n# chain, filter 2 of ")))
        return FAIL_AT(
            in, part + 1,
            "a second filter starts here; a file holds one, so keep one part or give -f the name");
    for (const char *c = in->text - 1; (c = strstr(c, "\n# z = ")); c++)
        in->depth++;
    in->depth += in->depth == 0;
    return CONV_OK;
}

static conv_status read_text(reader in, size_t length, conv_filter **filter) {
    bool is_text = strlen(in.text) == length;
    TRY(read_headings(&in));
    scan_clean(in.text);
    if (!is_text)
        return FAIL_AT(&in, strchr(in.text, 0),
                       "this is not UTF-8 text; save UTF-16 text or a spreadsheet as UTF-8 CSV");
    return read_filter(in, filter);
}

conv_status filter_from_rows(const char *text, size_t length, bool is_file, int64_t memory,
                             conv_filter **filter, conv_error *error) {
    *filter = NULL;
    int64_t text_bytes = 2 * (int64_t)length; /* the caller's, and the copy */
    TRY(filter_check_memory(text_bytes, memory, error));
    char *copy = calloc(length + 2, 1);
    reader in = {.is_file = is_file,
                 .text_bytes = text_bytes,
                 .memory = memory,
                 .error = error,
                 .weights = malloc((length / 2 + 1) * sizeof(double))};
    conv_status status = copy && in.weights ? CONV_OK : OUT_OF_MEMORY(error);
    if (status == CONV_OK) {
        *copy = '\n';
        in.text = memcpy(copy + 1, text, length);
        status = read_text(in, length, filter);
    }
    free(in.weights);
    free(copy);
    return status;
}
