/* Noticing filter text that reads well in two ways, so that it is refused instead of guessed. */
#ifndef CONV_FILTER_TEXT_DOUBT_H
#define CONV_FILTER_TEXT_DOUBT_H

#include "filter/text/scan.h"

/* How the cells so far have used '.' or ','. */
typedef struct mark_use {
    bool is_decimal;  /* some cell can only be read with it as the decimal mark */
    const char *open; /* the first cell such as 1,024, where it may group thousands */
} mark_use;

/* Start from zero, and show it every weight. */
typedef struct doubts {
    mark_use point, comma;
    bool semicolons;
    bool not_split_decimals;    /* some row is not like "0,25" */
    bool whole_parts;           /* some such row does not start with 0 */
    const char *split_decimal;  /* the first such row with several digits after its comma */
    const char *padded_decimal; /* the first with digits that no whole number has: "1,05" */
    bool not_column_numbers;    /* the first row is not "0,1,2" and so on, or the next counts on */
    int first_row_width;
    const char *after_spare_tab; /* the first cell with a tab too many or too few before it */
    bool spaced;                 /* something else than tabs parts two cells */
    bool indent_known;
    size_t indent; /* in tabs */
} doubts;

void doubts_observe(doubts *seen, span cell, double value, int row, int column, char separator);

/* `before` is the text as it was written, from its start up to the cell. */
void doubts_observe_tabs(doubts *seen, span before, span cell, int column);

/* The two readings and how to settle them, with `*where` set to an example; or NULL. */
const char *doubts_verdict(const doubts *seen, int width, int height, bool size_given,
                           const char **where);

#endif
