/* Telling a title above a filter's weights from a row of them that is mistyped. */
#ifndef CONV_FILTER_TEXT_TITLE_H
#define CONV_FILTER_TEXT_TITLE_H

#include "filter/text/scan.h"

/* What a row's cells are. */
typedef struct row_census {
    int indent; /* empty cells before the first filled one */
    int filled;
    int numbers;
    int number_like; /* cells that are numbers or begin like one */
    bool has_word;   /* three letters in a row */
    bool has_letter; /* one that cannot be mistaken for a digit */
    bool has_digit;
    char separator;
} row_census;

row_census census_take(cell_scanner cells);

/* For a row that is not all numbers, above rows of `width` weights. In doubt it is no title, since
 * a refusal can be mended and a dropped row would go unseen. */
bool census_is_title(const row_census *row, int width);

#endif
