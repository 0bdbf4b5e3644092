/* Noticing filter text that reads well in two ways, so that it is refused instead of guessed. */
#ifndef CONV_FILTER_TEXT_AMBIGUITY_H
#define CONV_FILTER_TEXT_AMBIGUITY_H

#include "filter/text/scan.h"

/* For a line that is not all numbers, above rows of `width` weights. In doubt it is no title, since
 * a refusal can be mended and a dropped row would go unseen. */
bool is_title(text_row line, int width);

/* Each looks at all the rows of weights, and returns the first ambiguous place, or NULL. */
const char *find_thousands_mark(scanner rows); /* 1,024 */
const char *find_decimal_column(scanner rows); /* 0,25 in every row */
const char *find_spare_tab(scanner rows);      /* where only tabs part the cells */

#endif
