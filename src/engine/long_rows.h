/* Kernels are made for images, and a few long rows leave most of their tiles idle. Under a filter
 * that is one row, a long row is an image whose rows overlap by the filter's reach:
 *
 *     input    ..aaaabbbbcccc...     ->    ..aaaabb
 *                                          aabbbbcc
 *                                          bbcccc..
 *
 * Nothing is copied. The two ends, which may meet the border, get launches of their own. */
#ifndef CONV_ENGINE_LONG_ROWS_H
#define CONV_ENGINE_LONG_ROWS_H

#include "core/operands.h"
#include "filter/analysis.h"

enum { MOST_ROW_PARTS = 3 };

/* Writes the operands of the launches that do the work of `whole`, and counts them. The first has
 * nearly all of it, and is `whole` itself unless that has long rows. */
int long_rows_cut(const stencil *filter, const operands *whole, operands parts[MOST_ROW_PARTS]);

#endif
