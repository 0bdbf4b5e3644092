#include "filter/text/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

#include "base/error.h"
#include "base/numbers.h"
#include "filter/text/doubt.h"
#include "filter/text/scan.h"
#include "filter/text/title.h"

enum { LONGEST_QUOTE = 40 };

typedef struct row_shape {
    const char *start;
    int64_t indent, width; /* in cells: empty ones first, then weights */
} row_shape;

typedef struct reader {
    const char *text;
    const char *original; /* before scan_clean(), which moves nothing */
    bool is_file;
    char separator; /* from a "sep=" line, or 0 */
    conv_error *error;

    float *weights;
    int64_t count, capacity;
    int row_count;
    row_shape first, second;
    row_shape misfit; /* the first row that is not shaped like the first */
    int64_t header;   /* N, when the first row may be the course's header; or 0 */
    doubts doubts;
} reader;

static int line_number(const reader *in, const char *position) {
    int number = 1;
    for (const char *c = in->text; c < position; c++)
        number += *c == '\n' || (!in->is_file && (*c == ';' || *c == ']'));
    return number;
}

static const char *line_noun(const reader *in) {
    return in->is_file ? "line" : "row";
}

#define FAIL_AT(in, position, ...)                                                                 \
    (error_format((in)->error, __VA_ARGS__),                                                       \
     error_prefix((in)->error, "%s %d", line_noun(in), line_number(in, position)),                 \
     (in)->is_file ? CONV_ERROR_DATA : CONV_ERROR_ARGUMENT)

static conv_status parse_weight(const reader *in, span cell, char separator, float *weight) {
    int shown = (int)min64((int64_t)span_length(cell), LONGEST_QUOTE);
    double value;
    if (!cell_value(cell, &value)) {
        const char *advice = "";
        if (separator == ';' && strcspn(cell.start, " ,") < span_length(cell))
            advice = "; in a file ';' separates columns, so give each row its own line";
        else if (in->is_file && is_letter(*cell.start))
            advice = "; start the line with # if it is a comment";
        return FAIL_AT(in, cell.start, "'%.*s' is not a number%s", shown, cell.start, advice);
    }
    *weight = (float)value;
    if (!isfinite(*weight))
        return FAIL_AT(in, cell.start, "'%.*s' is %s", shown, cell.start,
                       isfinite(value) ? "too large for a 32-bit float" : "not a finite number");
    return CONV_OK;
}

static conv_status append(reader *in, float weight) {
    if (in->count == in->capacity) {
        int64_t capacity = max64(2 * in->capacity, KIB);
        float *weights = realloc(in->weights, (size_t)capacity * sizeof *weights);
        if (!weights)
            return OUT_OF_MEMORY(in->error);
        in->weights = weights;
        in->capacity = capacity;
    }
    in->weights[in->count++] = weight;
    return CONV_OK;
}

/* Below the course's header, the weights may be laid out in any way. */
static conv_status check_limits(const reader *in, const row_shape *row) {
    if (in->count <= in->header * in->header && in->header <= CONV_MAX_FILTER_SIDE)
        return CONV_OK;
    if (row->width >= CONV_MAX_FILTER_SIDE || in->row_count >= CONV_MAX_FILTER_SIDE)
        return FAIL_AT(in, row->start, "a side of the filter is over the limit of %d",
                       CONV_MAX_FILTER_SIDE);
    return CONV_OK;
}

static conv_status read_cells(reader *in, cell_scanner cells, row_shape *row) {
    bool gap = false;
    for (span cell; scan_cell(&cells, &cell);) {
        if (span_length(cell) == 0) {
            gap = row->width > 0;
            row->indent += !gap;
            continue;
        }
        if (gap)
            return FAIL_AT(in, cell.start, "cell %" PRId64 " is empty; write 0 for no weight",
                           row->indent + row->width + 1);
        float weight;
        TRY(parse_weight(in, cell, cells.separator, &weight));
        TRY(check_limits(in, row));
        TRY(append(in, weight));
        span before = {in->original, in->original + (cell.start - in->text)};
        doubts_observe_tabs(&in->doubts, before, cell, (int)row->width);
        doubts_observe(&in->doubts, cell, weight, in->row_count, (int)row->width++,
                       cells.separator);
    }
    return CONV_OK;
}

static conv_status read_row(reader *in, span text) {
    row_shape row = {.start = text.start};
    TRY(read_cells(in, scan_cells(text, in->separator), &row));
    if (row.width == 0)
        return CONV_OK;
    if (in->row_count == 0) {
        float side = in->weights[0];
        if (in->is_file && row.width == 1 && side >= 1 && side <= 0x1p30f && side == floorf(side))
            in->header = (int64_t)side;
        in->first = row;
    } else if (!in->misfit.start &&
               (row.width != in->first.width || row.indent != in->first.indent)) {
        in->misfit = row;
    }
    if (in->row_count++ == 1)
        in->second = row;
    return CONV_OK;
}

/* Excel's way of naming the separator. */
static void read_separator_line(reader *in, row_scanner *rows) {
    const char *line = rows->next + strspn(rows->next, " \n\"");
    if (strncasecmp(line, "sep=", strlen("sep=")) != 0)
        return;
    line += strlen("sep=");
    if (*line != '\n')
        in->separator = *line;
    rows->next = line + strcspn(line, "\n");
}

/* Leaves `rows` before the first row that holds only numbers. */
static void skip_titles(const reader *in, row_scanner *rows) {
    row_scanner ahead = *rows;
    for (span row; scan_row(&ahead, &row); *rows = ahead) {
        row_census census = census_take(scan_cells(row, in->separator));
        if (census.filled > 0 && census.numbers == census.filled)
            return;
    }
}

static conv_status refuse_labels(const reader *in, const char *position) {
    return FAIL_AT(in, position,
                   "the first cell is empty; write 0 for no weight, or remove the labels if the "
                   "rows and columns have them (index=False, header=False in pandas)");
}

/* What skip_titles() passed over can be judged only once the weights' width is known. */
static conv_status check_titles(reader *in, row_scanner rows, const char *end) {
    row_shape weights = in->header && in->misfit.start ? in->second : in->first;
    for (span row; rows.next < end && scan_row(&rows, &row);) {
        cell_scanner cells = scan_cells(row, in->separator);
        row_census census = census_take(cells);
        if (census.filled == 0)
            continue;
        if (in->row_count == 0 ? census.number_like > 0 && !census_is_title(&census, 0)
                               : !census_is_title(&census, (int)weights.width))
            return read_cells(in, cells, &(row_shape){.start = row.start});
        if (census.indent == weights.indent + 1 && census.filled == weights.width - 1)
            return refuse_labels(in, row.start);
    }
    return CONV_OK;
}

static bool has_header(const reader *in) {
    if (!in->header || in->count != 1 + in->header * in->header)
        return false;
    /* In a single column, "1.0" above one more weight is a weight itself. */
    const char *digits = in->first.start + strspn(in->first.start, " ,;\"");
    return in->misfit.start || digits[strspn(digits, "+0123456789")] != '.';
}

static conv_status refuse_misfit(const reader *in) {
    const row_shape *first = &in->first, *misfit = &in->misfit;
    if (in->header > CONV_MAX_FILTER_SIDE)
        return FAIL_AT(in, first->start, "the filter's size, %" PRId64 ", is over the limit of %d",
                       in->header, CONV_MAX_FILTER_SIDE);
    if (in->header && misfit->width != 1)
        return FAIL_AT(in, first->start,
                       "a lone %" PRId64 " announces %" PRId64 " weights, but %" PRId64
                       " follow; correct that size or remove it",
                       in->header, in->header * in->header, in->count - 1);
    if (first->indent != misfit->indent)
        return refuse_labels(in, first->indent > misfit->indent ? first->start : misfit->start);
    return FAIL_AT(in, misfit->start,
                   "%" PRId64 " weight%s, but %s %d has %" PRId64 "; every row needs as many",
                   misfit->width, misfit->width == 1 ? "" : "s", line_noun(in),
                   line_number(in, first->start), first->width);
}

static conv_status build_filter(const reader *in, conv_filter **filter) {
    if (in->count == 0)
        return FAIL_AT(in, in->text, "%s; write rows of numbers, such as 1 2 1",
                       *in->text ? "there are no weights" : "the filter is empty");
    int skipped = has_header(in);
    if (!skipped && in->misfit.start)
        return refuse_misfit(in);
    int width = (int)(skipped ? in->header : in->first.width);
    int height = skipped ? width : in->row_count;
    if (height > CONV_MAX_FILTER_SIDE)
        return refuse_misfit(in);
    const char *where;
    const char *doubt = doubts_verdict(&in->doubts, width, height, skipped, &where);
    if (doubt)
        return FAIL_AT(in, where ? where : in->first.start, "%s", doubt);
    return conv_filter_create(width, height, in->weights + skipped, filter, in->error);
}

static conv_status read_filter(reader *in, conv_filter **filter) {
    row_scanner rows = {.next = in->text, .semicolon_ends_row = !in->is_file};
    if (in->is_file)
        read_separator_line(in, &rows);
    row_scanner titles = rows;
    if (in->is_file)
        skip_titles(in, &rows);
    const char *titles_end = rows.next;
    for (span row; scan_row(&rows, &row);)
        TRY(read_row(in, row));
    TRY(check_titles(in, titles, titles_end));
    if (rows.depth > 0)
        return FAIL_AT(in, rows.next - 1, "a bracket is still open at the end");
    return build_filter(in, filter);
}

conv_status filter_from_text(const char *text, size_t length, filter_text_kind kind,
                             conv_filter **filter, conv_error *error) {
    *filter = NULL;
    reader in = {
        .text = text, .original = text, .is_file = kind == FILTER_TEXT_FILE, .error = error};
    const char *zero = memchr(text, 0, length);
    if (zero)
        return FAIL_AT(
            &in, zero,
            "this is not UTF-8 text; save UTF-16 text, a spreadsheet or an array as UTF-8 CSV");
    char *copy = strndup(text, length);
    if (!copy)
        return OUT_OF_MEMORY(error);
    scan_clean(copy);
    in.text = copy;
    conv_status status = read_filter(&in, filter);
    free(in.weights);
    free(copy);
    return status;
}
